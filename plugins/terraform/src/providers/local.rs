//! The `local` provider: its files are `file.managed`.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::Md5;
use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::Resource;
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::{Problem, Result};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::builtin::{Fields, field_pointers};
use super::{
    Attribute, Instance, Provider, Reader, ResourceType, Schema, compact, hex, part, resource, with,
};

/// In the contents of a `file.managed`, this plus a byte is a character that stands for the byte.
const RAW_BYTES: u32 = 0x10_FE00;

const CHECKSUMS: [&str; 7] = [
    "id",
    "content_sha1",
    "content_md5",
    "content_sha256",
    "content_base64sha256",
    "content_sha512",
    "content_base64sha512",
];

const FIELDS: Fields = &[
    ("content", "contents"),
    ("sensitive_content", "contents"),
    ("content_base64", "contents"),
    ("source", "source"),
    ("filename", "name"),
    ("file_permission", "mode"),
    ("directory_permission", "dir_mode"),
];

pub struct Local;

fn is_secret(name: &str) -> Option<bool> {
    ["local_file", "local_sensitive_file"].iter().position(|it| *it == name).map(|at| at == 1)
}

/// What the resources and the data sources share. `content` is how they take or give it.
fn schema(content: Attribute) -> Schema {
    let checksum = |schema: Schema, name| schema.with(name, Attribute::computed(Type::String));
    CHECKSUMS
        .into_iter()
        .fold(Schema::default(), checksum)
        .with("filename", Attribute::required(Type::String))
        .with("content", content.clone())
        .with("content_base64", content)
}

impl Provider for Local {
    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let (is_sensitive, text) = (is_secret(name)?, Attribute::optional(Type::String));
        let mode = Attribute::with_default(if is_sensitive { "0700" } else { "0777" });
        let mut schema = schema(Attribute { is_sensitive, ..text.clone() })
            .with("source", text.clone())
            .with("file_permission", mode.clone())
            .with("directory_permission", mode);
        if !is_sensitive {
            schema = schema.with("sensitive_content", text.sensitive());
        }
        Some(Rc::new(File(schema)))
    }

    fn data_source(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let content =
            Attribute { is_sensitive: is_secret(name)?, ..Attribute::computed(Type::String) };
        Some(Rc::new(Reading(schema(content))))
    }
}

fn checksums(bytes: &[u8]) -> impl Iterator<Item = (&'static str, Value)> + use<> {
    let (sha1, sha256, sha512) =
        (hex(&Sha1::digest(bytes)), Sha256::digest(bytes), Sha512::digest(bytes));
    let sums = [
        sha1.clone(),
        sha1,
        hex(&Md5::digest(bytes)),
        hex(&sha256),
        STANDARD.encode(sha256),
        hex(&sha512),
        STANDARD.encode(sha512),
    ];
    CHECKSUMS.into_iter().zip(sums.map(Value::from))
}

fn raw_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(RAW_BYTES)?.try_into().ok()
}

fn to_contents(bytes: &[u8]) -> String {
    let raw = |byte: &u8| char::from_u32(RAW_BYTES + u32::from(*byte));
    let mut contents = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match raw_byte(character) {
                Some(_) => contents.extend(character.to_string().as_bytes().iter().filter_map(raw)),
                None => contents.push(character),
            }
        }
        contents.extend(chunk.invalid().iter().filter_map(raw));
    }
    contents
}

fn from_contents(contents: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(contents.len());
    for character in contents.chars() {
        match raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

fn read_file(instance: &Instance, path: &Value) -> Result<Vec<u8>> {
    let found = instance.around.read(path.as_str().unwrap_or_default())?;
    found.ok_or_else(|| Problem::new(format!("there is no file {path}")).field("/filename"))
}

struct File(Schema);

impl File {
    /// The argument that says what the file holds.
    fn body(instance: &Instance) -> Result<(&'static str, Value)> {
        let all = FIELDS[..4].iter().map(|(name, _)| (*name, instance.argument(name)));
        let mut given = Vec::from_iter(all.filter(|it| !it.1.is_null()));
        // An unknown one may turn out to be null.
        let known = given.iter().filter(|it| !it.1.is_unknown()).count();
        given.sort_by_key(|it| it.1.is_unknown());
        given.pop().filter(|_| known <= 1).ok_or_else(|| {
            Problem::new("exactly one of `content`, `content_base64` and `source` must be set")
        })
    }

    fn mode(instance: &Instance, name: &str) -> Result<Value> {
        let mode = instance.argument(name);
        let is_mode = |text: &str| {
            matches!(text.len(), 3 | 4) && u32::from_str_radix(text, 8).is_ok_and(|it| it <= 0o777)
        };
        match mode.as_str().is_none_or(is_mode) {
            true => Ok(mode),
            false => Err(Problem::new(format!("`{name}` must be 3 or 4 octal digits, up to 0777"))
                .field(format!("/{name}"))),
        }
    }
}

impl ResourceType for File {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        let (name, body) = Self::body(instance)?;
        let marked = |contents: String| Value::from(contents).sensitive_if(body.is_sensitive());
        let body = match (name, body.as_str()) {
            ("source", _) => ("source", body),
            ("content_base64", Some(text)) => {
                let not_base64 =
                    |_| Problem::new("`content_base64` is not Base64").field("/content_base64");
                let bytes = STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(not_base64)?;
                ("contents", marked(to_contents(&bytes)))
            }
            (_, Some(text)) if !text.is_ascii() => {
                ("contents", marked(to_contents(text.as_bytes())))
            }
            _ => ("contents", body),
        };
        let spec = compact([
            body,
            ("name", instance.argument("filename")),
            ("mode", Self::mode(instance, "file_permission")?),
            ("dir_mode", Self::mode(instance, "directory_permission")?),
            ("contents_newline", false.into()),
            ("makedirs", true.into()),
        ]);
        let mut file = resource("file.managed", &spec);
        file.handling.replace_on.push(String::new());
        file.handling.options.insert("umask".into(), instance.around.umask().into());
        Ok(Some(file))
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let kept = |field: &str| part(&found.spec, &format!("/{field}")).convert(&Type::String);
        let mut members = Vec::new();
        for (name, field) in &FIELDS[3..] {
            members.push((*name, kept(field)?));
        }
        let contents = kept("contents")?;
        let bytes = contents.as_str().map(from_contents);
        members.extend(match (Self::body(instance)?.0, &bytes) {
            ("source", _) => None,
            ("content_base64", Some(bytes)) => {
                Some(("content_base64", STANDARD.encode(bytes).into()))
            }
            (name, Some(bytes)) => Some((name, (&*String::from_utf8_lossy(bytes)).into())),
            (name, None) => Some((name, contents)),
        });
        if !found.incomplete {
            let name = kept("name")?;
            members.extend(checksums(&bytes.map_or_else(|| read_file(instance, &name), Ok)?));
        }
        Ok(with(&self.foresee(instance), members))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        Ok(field_pointers(FIELDS, path))
    }
}

struct Reading(Schema);

impl ResourceType for Reading {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn reader(&self) -> Option<Reader> {
        Some(Self::attributes)
    }
}

impl Reading {
    fn attributes(instance: &Instance) -> Result<Value> {
        let bytes = read_file(instance, &instance.argument("filename"))?;
        let contents = [
            ("content", (&*String::from_utf8_lossy(&bytes)).into()),
            ("content_base64", STANDARD.encode(&bytes).into()),
        ];
        Ok(with(instance.arguments, checksums(&bytes).chain(contents)))
    }
}
