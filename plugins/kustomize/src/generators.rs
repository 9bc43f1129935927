//! Generated ConfigMaps and Secrets: their data, how they join others, and their hashes.

use std::collections::BTreeMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use saltern_sdk::prelude::*;
use sha2::{Digest, Sha256};

use crate::folder::Folder;
use crate::node::{Node, go_json};
use crate::object::{self, Object};
use crate::provenance::Provenance;
use crate::setting::Setting;

const BASE64_COLUMNS: usize = 70;
/// Hex digits, without those that could spell a word.
const HASH_DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";

pub struct Generated {
    pub objects: Vec<Object>,
    /// `create`, `merge` or `replace`.
    pub behavior: &'static str,
}

/// `shared` is a kustomization's `generatorOptions`. Without it, `entry` is a generator's config.
pub fn generate(
    folder: &Folder,
    kind: &str,
    entry: &Setting,
    shared: Option<&Setting>,
) -> Result<Generated> {
    let of_secret = if kind == "Secret" { " type" } else { "" };
    let of_config = if shared.is_none() { " apiVersion kind metadata" } else { "" };
    entry.allow(&format!(
        "name namespace behavior literals files envs env options{of_secret}{of_config}"
    ))?;
    let own_or_configs = |key| match entry.get(key) {
        field if field.is_set() || shared.is_some() => field,
        _ => entry.get("metadata").get(key),
    };
    let name = own_or_configs("name").required_text()?;
    let mut object = json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name } });
    if let Some(namespace) = Some(own_or_configs("namespace").text()?).filter(|it| !it.is_empty()) {
        object["metadata"]["namespace"] = namespace.into();
    }
    let mut needs_hash = true;
    for options in shared.into_iter().chain([&entry.get("options")]) {
        options.allow("labels annotations disableNameSuffixHash immutable")?;
        for field in ["labels", "annotations"] {
            for (key, value) in options.get(field).pairs()? {
                object["metadata"][field][key] = value.into();
            }
        }
        needs_hash &= !options.get("disableNameSuffixHash").flag()?;
        if options.get("immutable").flag()? {
            object["immutable"] = true.into();
        }
    }
    if kind == "Secret" {
        let of = entry.get("type").text()?;
        object["type"] = if of.is_empty() { "Opaque" } else { &of }.into();
        object["data"] = json!({});
    }
    for (key, bytes) in data(folder, entry)? {
        match (kind, String::from_utf8(bytes)) {
            ("Secret", Ok(text)) => object["data"][key] = wrapped_base64(text.as_bytes()),
            ("Secret", Err(other)) => object["data"][key] = wrapped_base64(other.as_bytes()),
            (_, Ok(text)) => object["data"][key] = text.into(),
            (_, Err(other)) => object["binaryData"][key] = wrapped_base64(other.as_bytes()),
        }
    }
    let mut object = Object::new(folder.run, object.into(), entry.origin());
    object.needs_hash = needs_hash;
    // Kustomize takes any other word for `create`, and real bases have such words.
    let behavior = entry.get("behavior").text()?;
    let behavior = ["merge", "replace"].into_iter().find(|it| *it == behavior).unwrap_or("create");
    Ok(Generated { objects: vec![object], behavior })
}

fn wrapped_base64(bytes: &[u8]) -> Value {
    let text = STANDARD.encode(bytes);
    if text.len() < BASE64_COLUMNS {
        return text.into();
    }
    let lines = text.as_bytes().chunks(BASE64_COLUMNS);
    lines
        .flat_map(|line| line.iter().map(|it| char::from(*it)).chain(['\n']))
        .collect::<String>()
        .into()
}

/// No error here quotes a value.
fn data(folder: &Folder, entry: &Setting) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut data = BTreeMap::new();
    let mut add = |from: &Setting, key: &str, bytes: Vec<u8>| match data.insert(key.into(), bytes) {
        Some(_) => Err(from.fail(&format!("repeats the key `{key}`"))),
        None => Ok(()),
    };
    let single = Some(entry.get("env")).filter(|it| it.is_set() && *it.value != "");
    for file in entry.get("envs").items()?.into_iter().chain(single) {
        let (_, text) = file.blame(folder.read_text(&file.text()?))?;
        for line in text.lines().map(str::trim_start).filter(|it| !it.starts_with('#')) {
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            if !key.is_empty() {
                add(&file, key, value.into())?;
            }
        }
    }
    for literal in entry.get("literals").items()? {
        let text = literal.text()?;
        let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
        let (key, value) = pair.ok_or_else(|| literal.fail("must be `KEY=VALUE`"))?;
        let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        add(&literal, key, inside('"').or(inside('\'')).unwrap_or(value).into())?;
    }
    for file in entry.get("files").items()? {
        let text = file.text()?;
        let (key, path) =
            text.split_once('=').unwrap_or((text.rsplit('/').next().unwrap_or(""), &text));
        if key.is_empty() || path.is_empty() || path.contains('=') {
            return Err(file.fail("must be `PATH` or `KEY=PATH`"));
        }
        add(&file, key, file.blame(folder.read(path))?.1)?;
    }
    Ok(data)
}

impl Generated {
    pub fn add_to(self, objects: &mut Vec<Object>, by: Option<Rc<Provenance>>) -> Result<()> {
        for mut new in self.objects {
            new.history.is_generated = true;
            new.history.made_by = by.clone();
            let id = new.id();
            match (object::find(objects, id)?, self.behavior) {
                (None, "create") => objects.push(new),
                (None, behavior) => {
                    return Err(Problem::new(format!("there is no {id} to {behavior}")));
                }
                (Some(at), "create") => {
                    let message = format!("{id} is already there, from {}", objects[at].origin);
                    return Err(
                        Problem::new(message).hint("set `behavior` to `merge` or `replace`")
                    );
                }
                (Some(at), behavior) => succeed(&mut objects[at], new, behavior == "merge"),
            }
        }
        Ok(())
    }
}

/// The new object takes the old one's name, history, labels and annotations, and perhaps its data.
fn succeed(old: &mut Object, new: Object, merges: bool) {
    old.needs_hash &= new.needs_hash;
    old.origin = new.origin.clone();
    if !merges {
        old.history.made_by = new.history.made_by.clone();
    }
    let mut new = new.into_node();
    old.edit(|old| {
        let data: &[&[&str]] = if merges { &[&["data"], &["binaryData"]] } else { &[] };
        for keys in [&["metadata", "labels"][..], &["metadata", "annotations"]].iter().chain(data) {
            let members =
                [&*old, &new].into_iter().filter_map(|it| it.at(keys)).flat_map(Node::members);
            let joined: Node =
                members.map(|(key, it)| (key.clone(), Node::string(it.text()))).collect();
            let Some((last, above)) = keys.split_last() else { continue };
            let parent = above.iter().fold(&mut new, |node, key| node.entry(key));
            match joined.is_empty() {
                true => drop(parent.remove(last)),
                false => *parent.entry(last) = joined,
            }
        }
        let metadata = new.entry("metadata");
        for key in ["name", "namespace"] {
            match old.text_at(&["metadata", key]) {
                "" => drop(metadata.remove(key)),
                text => *metadata.entry(key) = Node::string(text),
            }
        }
        *old = new;
    });
}

pub fn add_hashes(objects: &mut [Object]) -> Result<()> {
    for object in objects.iter_mut().filter(|it| it.needs_hash) {
        object.remember_id();
        let outcome = object.try_edit(|node| {
            let name = format!("{}-{}", node.text_at(&["metadata", "name"]), hash(node)?);
            *node.entry("metadata").entry("name") = Node::string(name);
            Ok(())
        });
        outcome.map_err(|it| it.at(object.origin.clone()))?;
    }
    Ok(())
}

fn hash(node: &Node) -> Result<String> {
    let field = |key| match node.get(key) {
        Some(map @ Node::Map(_)) => map.clone().into_value(),
        other => Ok(other.map_or("", Node::text).into()),
    };
    let kind = node.text_at(&["kind"]);
    let mut hashed = json!({ "kind": kind, "name": "", "data": field("data")? });
    let more = match kind {
        "ConfigMap" => "binaryData",
        "Secret" => {
            hashed["type"] = field("type")?;
            "stringData"
        }
        _ => return Err(Problem::new("only a ConfigMap or a Secret can have a hash in its name")),
    };
    if let map @ Value::Object(_) = field(more)? {
        hashed[more] = map;
    }
    let digest = Sha256::digest(go_json(hashed, false));
    let digits = digest.iter().take(5).flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(digits.map(|it| char::from(HASH_DIGITS[usize::from(it)])).collect())
}
