//! An object as the server has it.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use saltern_sdk::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::api::{MANAGER, parse};
use crate::apply_set::PART_OF;
use crate::target::{ID, STACK};

/// An object, of which only the metadata is read.
#[derive(Deserialize)]
pub struct Partial {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    generation: u64,
    pub deletion_timestamp: Option<String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<Value>,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
    managed_fields: Vec<Entry>,
}

/// An entry of `managedFields`. Its fields are only hashed, so they are not parsed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    manager: String,
    time: Option<String>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Box<RawValue>>,
}

/// What tells, from metadata alone, whether an object may have changed.
pub struct Stamp {
    pub uid: String,
    pub version: String,
    /// A digest of the generation, the stack's marks, and the fields that Saltern manages.
    pub ours: String,
    /// A digest of the fields that others manage, and of when they last wrote.
    pub others: String,
    /// Whether the kind counts the changes to its spec.
    pub counted: bool,
}

impl Metadata {
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.as_ref()?.get(name).map(String::as_str)
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(name).map(String::as_str)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Why an object that is being deleted is still there.
    pub fn lingering(&self) -> String {
        match self.finalizers.join("`, `").as_str() {
            "" => "it is being deleted".into(),
            names => format!("it is being deleted, and waits for the finalizers `{names}`"),
        }
    }

    pub fn stamp(&self) -> Stamp {
        let entries = |ours: bool| {
            let chosen =
                self.managed_fields.iter().filter(move |it| (it.manager == MANAGER) == ours);
            chosen.flat_map(|it| [it.time.as_deref(), it.fields.as_deref().map(RawValue::get)])
        };
        let generation = self.generation.to_string();
        let marks = [self.annotation(STACK), self.annotation(ID), self.label(PART_OF)];
        let state = [Some(generation.as_str()), self.deletion_timestamp.as_deref()];
        Stamp {
            uid: self.uid.clone(),
            version: self.resource_version.clone(),
            ours: digest(entries(true).chain(marks).chain(state).map(Option::unwrap_or_default)),
            others: digest(entries(false).flatten()),
            counted: self.generation > 0,
        }
    }
}

impl Stamp {
    /// As words, for a hint.
    pub fn pack(&self) -> String {
        let Self { uid, version, ours, others, counted } = self;
        [uid.as_str(), ours, others, if *counted { "1" } else { "0" }, version].join(" ")
    }

    pub fn unpack(packed: &str) -> Option<Self> {
        let mut words = packed.splitn(5, ' ').map(str::to_owned);
        let (uid, ours, others) = (words.next()?, words.next()?, words.next()?);
        Some(Self { uid, ours, others, counted: words.next()? == "1", version: words.next()? })
    }
}

/// A whole object.
pub struct Live {
    pub metadata: Metadata,
    pub whole: Value,
}

impl Live {
    pub fn read(response: &Response) -> Result<Self> {
        Ok(Self { metadata: parse::<Partial>(response)?.metadata, whole: parse(response)? })
    }
}

/// 128 bits of SHA-256.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    BASE64_URL_SAFE_NO_PAD.encode(&hasher.finalize()[..16])
}
