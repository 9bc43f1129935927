//! The `random` provider, on the kinds `random.*`.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, Resource};
use saltern_sdk::{Problem, Result, Value as Json};

use super::builtin::{Fields, as_kept, field_pointers, held};
use super::{
    Attribute, Instance, Provider, ResourceType, Schema, adopting, compact, hex, output, resource,
    with,
};

/// The switch of each class of characters, the argument for its least share, and its characters.
const CLASSES: [(&str, &str, &str); 4] = [
    ("upper", "min_upper", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("lower", "min_lower", "abcdefghijklmnopqrstuvwxyz"),
    ("numeric", "min_numeric", "0123456789"),
    ("special", "min_special", "!@#$%&*()-_=+[]{}<>:?"),
];

pub struct Random;

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Bytes,
    Id,
    Integer,
    Password,
    Pet,
    Shuffle,
    String,
}

struct Drawn {
    sort: Sort,
    schema: Schema,
}

impl Provider for Random {
    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let schema =
            Schema::default().with("keepers", Attribute::optional(Type::map(Type::String)));
        let sort = match name.strip_prefix("random_")? {
            "bytes" => Sort::Bytes,
            "id" => Sort::Id,
            "integer" => Sort::Integer,
            "password" => Sort::Password,
            "pet" => Sort::Pet,
            "shuffle" => Sort::Shuffle,
            "string" => Sort::String,
            "uuid" => {
                let schema = schema.with("result", Attribute::computed(Type::String));
                return Some(held(schema, &[("keepers", "triggers")]));
            }
            _ => return None,
        };
        Some(Rc::new(Drawn { sort, schema: sort.schema(schema) }))
    }
}

impl Sort {
    fn schema(self, common: Schema) -> Schema {
        let (number, text) =
            (|| Attribute::required(Type::Number), || Attribute::optional(Type::String));
        let result = || Attribute::computed(Type::String);
        let schema = if self == Self::Bytes { common } else { common.with("id", result()) };
        match self {
            Self::Bytes => schema
                .with("length", number())
                .with("base64", result().sensitive())
                .with("hex", result().sensitive()),
            Self::Id => ["b64_url", "b64_std", "hex", "dec"]
                .into_iter()
                .fold(schema, |schema, name| schema.with(name, result()))
                .with("byte_length", number())
                .with("prefix", text()),
            Self::Integer => schema
                .with("min", number())
                .with("max", number())
                .with("seed", text())
                .with("result", Attribute::computed(Type::Number)),
            Self::Pet => schema
                .with("length", Attribute::with_default(2_i64))
                .with("prefix", text())
                .with("separator", Attribute::with_default("-")),
            Self::Shuffle => schema
                .with("input", Attribute::required(Type::list(Type::String)))
                .with("result_count", Attribute::optional(Type::Number))
                .with("seed", text())
                .with("result", Attribute::computed(Type::list(Type::String))),
            Self::Password => Self::String
                .schema(schema)
                .with("result", result().sensitive())
                .with("bcrypt_hash", result().sensitive()),
            Self::String => CLASSES
                .into_iter()
                .fold(schema, |schema, (switch, least, _)| {
                    schema
                        .with(switch, Attribute::with_default(true))
                        .with(least, Attribute::with_default(0_i64))
                })
                .with("number", Attribute::with_default(true))
                .with("length", number())
                .with("override_special", text())
                .with("result", result()),
        }
    }

    /// The kind, and the arguments that are fields of its spec as they are, but for `keepers`.
    fn kind(self) -> (&'static str, Fields) {
        match self {
            Self::Bytes => ("random.bytes", &[("length", "length")]),
            Self::Id => ("random.bytes", &[("byte_length", "length")]),
            Self::Integer => ("random.integer", &[("min", "min"), ("max", "max")]),
            Self::Pet => (
                "random.name",
                &[("length", "length"), ("prefix", "prefix"), ("separator", "separator")],
            ),
            Self::Shuffle => ("random.shuffle", &[("input", "items"), ("result_count", "length")]),
            Self::Password | Self::String => ("random.text", &[("length", "length")]),
        }
    }

    /// Where the keepers are in the spec. A `random_id` is drawn again for a new prefix too.
    fn keepers(self) -> &'static str {
        if self == Self::Id { "triggers/keepers" } else { "triggers" }
    }
}

/// The fields `characters` and `at_least`, if all that they are made from is known.
fn alphabet(instance: &Instance) -> Option<[Value; 2]> {
    let (mut characters, mut shares) = (String::new(), Vec::new());
    let special = Some(instance.argument("override_special")).filter(|it| !it.is_unknown())?;
    for (switch, least, usual) in CLASSES {
        let of =
            special.as_str().filter(|it| switch == "special" && !it.is_empty()).unwrap_or(usual);
        // `number` is the former name of `numeric`.
        if instance.argument(switch).as_bool()?
            && (switch != "numeric" || instance.argument("number").as_bool()?)
        {
            characters.push_str(of);
        }
        let count = Some(instance.argument(least)).filter(|it| !it.is_unknown())?;
        shares.extend(
            (count.as_i64() != Some(0)).then(|| compact([("count", count), ("of", of.into())])),
        );
    }
    Some([characters.into(), Value::tuple(shares)])
}

fn from_hex(digits: &str) -> Vec<u8> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.as_bytes().chunks(2).filter_map(byte).collect()
}

/// The digits of a big-endian number.
fn decimal(bytes: &[u8]) -> String {
    let mut digits = vec![0_u32];
    for byte in bytes {
        let mut carry = u32::from(*byte);
        for digit in &mut digits {
            carry += *digit * 256;
            (*digit, carry) = (carry % 10, carry / 10);
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    }
    digits.into_iter().rev().filter_map(|digit| char::from_digit(digit, 10)).collect()
}

impl ResourceType for Drawn {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        if instance.argument("seed").as_str().is_some_and(|it| !it.is_empty()) {
            return Err(Problem::new("`seed` is not supported").field("/seed"));
        }
        let ((kind, fields), keepers) = (self.sort.kind(), instance.argument("keepers"));
        let mut spec =
            Vec::from_iter(fields.iter().map(|(name, field)| (*field, instance.argument(name))));
        spec.push(match self.sort {
            Sort::Id => (
                "triggers",
                compact([("keepers", keepers), ("prefix", instance.argument("prefix"))]),
            ),
            _ => ("triggers", keepers),
        });
        if matches!(self.sort, Sort::Password | Sort::String) {
            let unknown = || [Value::unknown(Type::Any), Value::unknown(Type::Any)];
            spec.extend(
                ["characters", "at_least"]
                    .into_iter()
                    .zip(alphabet(instance).unwrap_or_else(unknown)),
            );
            spec.extend((self.sort == Sort::Password).then(|| ("bcrypt", true.into())));
        }
        Ok(Some(resource(kind, &compact(spec))))
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let kept = |(name, field): &(&'static str, &str)| {
            (*name, as_kept(instance.argument(name), found, field))
        };
        let mut members = Vec::from_iter(self.sort.kind().1.iter().map(kept));
        members.push(kept(&("keepers", self.sort.keepers())));
        let value = output(found, "value");
        let bytes = || from_hex(value.as_str().unwrap_or_default());
        match self.sort {
            _ if value.is_unknown() => {}
            Sort::Bytes => {
                members.extend([("base64", STANDARD.encode(bytes()).into()), ("hex", value)])
            }
            Sort::Id => {
                let (bytes, prefix) =
                    (bytes(), as_kept(instance.argument("prefix"), found, "triggers/prefix"));
                let id = URL_SAFE_NO_PAD.encode(&bytes);
                let forms = [id.clone(), STANDARD.encode(&bytes), hex(&bytes), decimal(&bytes)];
                let prefixed = |form| format!("{}{form}", prefix.as_str().unwrap_or_default());
                let forms = forms.map(|form| Value::from(prefixed(form)));
                members.extend(["b64_url", "b64_std", "hex", "dec"].into_iter().zip(forms));
                members.extend([("id", id.into()), ("prefix", prefix)]);
            }
            Sort::Integer => {
                members.extend([("id", value.convert(&Type::String)?), ("result", value)])
            }
            Sort::Password => members.extend([
                ("id", "none".into()),
                ("bcrypt_hash", output(found, "bcrypt")),
                ("result", value),
            ]),
            Sort::Pet => members.push(("id", value)),
            Sort::Shuffle => {
                members.extend([
                    ("id", "-".into()),
                    ("result", value.convert(&Type::list(Type::String))?),
                ]);
            }
            Sort::String => members.extend([("id", value.clone()), ("result", value)]),
        }
        Ok(with(&self.foresee(instance), members))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        let plain = field_pointers(self.sort.kind().1, path);
        Ok(match path {
            _ if !plain.is_empty() => plain,
            [Step::Attribute(name), rest @ ..] if &**name == "keepers" => {
                vec![format!("/{}{}", self.sort.keepers(), super::pointer_to(rest))]
            }
            [Step::Attribute(name)] if &**name == "prefix" => vec!["/triggers/prefix".into()],
            [Step::Attribute(name)] if name.starts_with("min_") => vec!["/at_least".into()],
            _ => vec!["/characters".into(), "/at_least".into()],
        })
    }

    fn import(&self, _: &Instance, id: &str) -> Result<Object> {
        let value = match self.sort {
            Sort::Bytes => STANDARD.decode(id).ok().map(|it| hex(&it).into()),
            Sort::Id => id
                .rsplit(',')
                .next()
                .and_then(|it| URL_SAFE_NO_PAD.decode(it).ok())
                .map(|it| hex(&it).into()),
            Sort::Integer => {
                id.split(',').next().and_then(|it| it.parse::<i64>().ok()).map(Json::from)
            }
            Sort::Password | Sort::String => Some(id.into()),
            Sort::Pet | Sort::Shuffle => {
                return Err(Problem::new("a resource of this type cannot be imported"));
            }
        };
        let value = value.ok_or_else(|| Problem::new("this is no id of such a resource"))?;
        Ok(Object::from_iter([("value".into(), value)]))
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        let text = |name: &str| attributes[name].as_str().unwrap_or_default();
        let only = |name: &str| Object::from_iter([("value".into(), attributes[name].clone())]);
        let mut outputs = match self.sort {
            Sort::Bytes => only("hex"),
            Sort::Id => self.import(instance, text("id"))?,
            Sort::Pet => only("id"),
            _ => only("result"),
        };
        outputs.extend(attributes.get("bcrypt_hash").map(|it| ("bcrypt".into(), it.clone())));
        Ok(self.lower(instance)?.map(|it| adopting(it, outputs)))
    }
}
