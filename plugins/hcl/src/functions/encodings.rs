//! Functions that encode and decode.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};

use super::Shape::{Any, Nullable, Text};
use super::{Call, Function, OrInvalid, charsets, deflate, function, yaml_read, yaml_write};
use crate::error::{Outcome, invalid};
use crate::{Error, Number, Type, Value, limits};

pub const ALL: &[Function] = &[
    function("base64decode", &[Text], Text, |call| utf8(from_base64(call.text(0))?)),
    function("base64encode", &[Text], Text, |call| Ok(to_base64(call.text(0).as_bytes()))),
    function("base64gunzip", &[Text], Text, |call| utf8(gunzip(&from_base64(call.text(0))?)?)),
    function("base64gzip", &[Text], Text, |call| Ok(to_base64(&gzip(call.text(0).as_bytes())))),
    function("csvdecode", &[Text], Any, csv),
    function("jsondecode", &[Text], Any, |call| {
        Value::from_json_text(call.text(0)).map_err(Error::recoverable)
    }),
    function("jsonencode", &[Nullable], Text, |call| match has_infinity(&call[0]) {
        true => invalid("JSON has no infinity"),
        false => Ok(call[0].to_json_text().into()),
    }),
    function("textdecodebase64", &[Text, Text], Text, |call| {
        Ok(charsets::decode(&from_base64(call.text(0))?, call.text(1))?.into())
    }),
    function("textencodebase64", &[Text, Text], Text, |call| {
        Ok(to_base64(&charsets::encode(call.text(0), call.text(1))?))
    }),
    function("urldecode", &[Text], Text, url_decode),
    function("urlencode", &[Text], Text, url_encode),
    function("yamldecode", &[Text], Any, |call| yaml_read::read(call.text(0))),
    function("yamlencode", &[Nullable], Text, |call| Ok(yaml_write::write(&call[0]).into())),
];

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

pub fn to_base64(bytes: &[u8]) -> Value {
    BASE64.encode(bytes).into()
}

pub fn from_base64(text: &str) -> Outcome<Vec<u8>> {
    BASE64.decode(text.replace(['\r', '\n'], "")).ok().or_invalid("the text is not base64")
}

pub fn utf8(bytes: Vec<u8>) -> Outcome {
    String::from_utf8(bytes).ok().map(Value::from).or_invalid("the bytes are not UTF-8 text")
}

fn has_infinity(value: &Value) -> bool {
    let fields = value.fields().into_iter().flat_map(|it| it.values());
    value.as_number().is_some_and(Number::is_infinite)
        || value.items().into_iter().flatten().chain(fields).any(has_infinity)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let (sum, length) = (crc32fast::hash(bytes).to_le_bytes(), (bytes.len() as u32).to_le_bytes());
    [&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff], &deflate::compress(bytes)[..], &sum, &length]
        .concat()
}

fn gunzip(bytes: &[u8]) -> Outcome<Vec<u8>> {
    let mut out = Vec::new();
    let mut reader =
        std::io::Read::take(flate2::bufread::MultiGzDecoder::new(bytes), limits::TEXT as u64 + 1);
    std::io::Read::read_to_end(&mut reader, &mut out).ok().or_invalid("the bytes are not gzip")?;
    limits::check_text(out.len())?;
    Ok(out)
}

fn url_encode(call: &Call<'_>) -> Outcome {
    let mut out = String::new();
    for byte in call.text(0).bytes() {
        match byte {
            b' ' => out.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte.into()),
            _ => out += &format!("%{byte:02X}"),
        }
    }
    Ok(out.into())
}

fn url_decode(call: &Call<'_>) -> Outcome {
    let (mut bytes, mut out) = (call.text(0).bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        let mut digit = || {
            bytes
                .next()
                .and_then(|it| char::from(it).to_digit(16))
                .or_invalid("`%` needs two hexadecimal digits")
        };
        out.push(match byte {
            b'+' => b' ',
            b'%' => (digit()? * 16 + digit()?) as u8,
            _ => byte,
        });
    }
    Ok(String::from_utf8_lossy(&out).into_owned().into())
}

fn csv(call: &Call<'_>) -> Outcome {
    let text = call.text(0).replace("\r\n", "\n");
    let mut rest = text.strip_suffix('\r').unwrap_or(&text);
    let header = csv_record(&mut rest)?.or_invalid("the header line is missing")?;
    let row_type = Type::object(header.iter().map(|name| (name.as_str(), Type::String)));
    if row_type.parts().len() < header.len() {
        return invalid("two columns have the same name");
    }
    let mut rows = Vec::new();
    while let Some(record) = csv_record(&mut rest)? {
        if record.len() != header.len() {
            return invalid(format!(
                "row {} has {} fields, not {}",
                rows.len() + 1,
                record.len(),
                header.len()
            ));
        }
        limits::check_elements(rows.len() * header.len())?;
        rows.push(Value::object(
            header.iter().map(String::as_str).zip(record.into_iter().map(Value::from)),
        ));
    }
    Ok(Value::list(row_type, rows))
}

/// As strict as Go's reader: a quote may stand only around a whole field.
fn csv_record(rest: &mut &str) -> Outcome<Option<Vec<String>>> {
    *rest = rest.trim_start_matches('\n');
    if rest.is_empty() {
        return Ok(None);
    }
    let mut record = Vec::new();
    loop {
        let mut parts = Vec::new();
        while let Some(quoted) = rest.strip_prefix('"') {
            let (part, after) = quoted.split_once('"').or_invalid("a quote is never closed")?;
            parts.push(part);
            *rest = after;
        }
        if parts.is_empty() {
            let (field, after) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
            parts.push(field);
            *rest = after;
        }
        record.push(parts.join("\""));
        match rest.bytes().next() {
            Some(b',') => *rest = &rest[1..],
            None | Some(b'\n') => return Ok(Some(record)),
            Some(_) => return invalid("a quote stands inside a field"),
        }
    }
}
