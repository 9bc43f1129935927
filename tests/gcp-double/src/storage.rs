//! Cloud Storage: buckets, and as much of objects as it takes to empty one.

use serde_json::{Value, json};

use crate::cloud::{Cloud, Outcome, PROJECT_NUMBER};
use crate::discovery::Call;
use crate::error::{Cause, Result, not_found, not_modelled, require};
use crate::json::{Json, fingerprint, merged};
use crate::names::{check_labels, is_region};
use crate::paging::page;

const MULTI_REGIONS: [&str; 3] = ["US", "EU", "ASIA"];
const DUAL_REGIONS: [&str; 6] = ["ASIA1", "EUR4", "EUR5", "EUR7", "EUR8", "NAM4"];
const CLASSES: [&str; 7] = [
    "STANDARD",
    "NEARLINE",
    "COLDLINE",
    "ARCHIVE",
    "MULTI_REGIONAL",
    "REGIONAL",
    "DURABLE_REDUCED_AVAILABILITY",
];
/// One setting under its new and its old name.
const UNIFORM_ACCESS: [&str; 2] = [
    "iamConfiguration.uniformBucketLevelAccess.enabled",
    "iamConfiguration.bucketPolicyOnly.enabled",
];
/// Each access list, and the parameter that sets it to a predefined one.
const ACCESS_LISTS: [(&str, &str); 2] =
    [("acl", "predefinedAcl"), ("defaultObjectAcl", "predefinedDefaultObjectAcl")];

pub fn view(stored: &Value) -> Value {
    let mut view = stored.clone();
    view.set("etag", fingerprint(stored));
    if view.list("lifecycle.rule").is_empty() {
        view.remove("lifecycle");
    }
    if let Value::Object(fields) = &mut view {
        fields.retain(|_, field| *field != json!([]) && *field != json!({}));
    }
    view
}

fn projected(call: &Call, mut bucket: Value) -> Value {
    let sets_lists = ACCESS_LISTS.iter().any(|(list, _)| call.body.has(list));
    let full_by_default = sets_lists || call.verb() == "patch";
    if !call.parameter("projection").map_or(full_by_default, |projection| projection == "full") {
        bucket.merge(&json!({"acl": null, "defaultObjectAcl": null}));
    }
    bucket
}

pub fn perform(cloud: &mut Cloud, call: &Call) -> Result<Outcome> {
    if let Some(project) = call.parameter("project") {
        cloud.check_project(project)?;
    }
    let mut segments = call.path.splitn(4, '/');
    let name = segments.nth(1).unwrap_or(call.body.text("name"));
    let object = segments.nth(1).unwrap_or_default();
    let path = format!("b/{name}");
    if call.path != "b" {
        check_access(cloud, call, name, &path)?;
    }
    let has_prefix = |name: &str| name.starts_with(call.parameter("prefix").unwrap_or_default());
    match call.name.as_str() {
        "buckets.get" => {}
        "buckets.insert" => insert(cloud, call, name, &path)?,
        "buckets.patch" => patch(cloud, call, &path)?,
        "buckets.list" => {
            let buckets = cloud.views_in("b").into_iter().filter(|it| has_prefix(it.text("name")));
            let buckets = buckets.map(|bucket| projected(call, bucket)).collect();
            return page(call, "storage#buckets", buckets).map(Outcome::Answer);
        }
        "buckets.delete" => {
            if cloud.objects.get(&path).is_some_and(|objects| !objects.is_empty()) {
                return Err(Cause::Conflict.because("The bucket you tried to delete is not empty."));
            }
            cloud.remove(&path);
            return Ok(Outcome::NoContent);
        }
        "objects.list" => {
            let objects = cloud.objects.get(&path).into_iter().flatten();
            let objects = objects.filter(|object| has_prefix(object)).map(|object| {
                json!({"kind": "storage#object", "bucket": name, "name": object, "generation": "1"})
            });
            return page(call, "storage#objects", objects.collect()).map(Outcome::Answer);
        }
        "objects.delete" => {
            let found = cloud.objects.get_mut(&path).is_some_and(|all| all.remove(object));
            return if found { Ok(Outcome::NoContent) } else { Err(not_found(&call.path)) };
        }
        other => return Err(not_modelled(other)),
    }
    Ok(Outcome::Answer(projected(call, cloud.view(&path)?)))
}

fn check_access(cloud: &Cloud, call: &Call, name: &str, path: &str) -> Result<()> {
    if cloud.foreign_buckets.contains(name) {
        return Err(Cause::Forbidden.because(format!("No access to the bucket '{name}'.")));
    }
    let current = cloud.get(path)?.text("metageneration");
    if call.path == path && call.parameter("ifMetagenerationMatch").is_some_and(|it| it != current)
    {
        return Err(Cause::ConditionNotMet.because("ifMetagenerationMatch is not current."));
    }
    Ok(())
}

fn insert(cloud: &mut Cloud, call: &Call, name: &str, path: &str) -> Result<()> {
    let is_inner = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_' | '.');
    require!(
        (3..=63).contains(&name.len())
            && name.chars().all(is_inner)
            && name.trim_matches(['-', '_', '.']) == name
            && !name.starts_with("goog")
            && !name.contains("google"),
        "Invalid bucket name: '{name}'"
    );
    if cloud.foreign_buckets.contains(name) || cloud.resources.contains_key(path) {
        return Err(Cause::Conflict.because("The requested bucket name is not available."));
    }
    let mut bucket = call.body.clone();
    bucket.fill(json!({
        "location": "US",
        "acl": access_list("projectPrivate"),
        "defaultObjectAcl": access_list("projectPrivate"),
        "softDeletePolicy": {"retentionDurationSeconds": "604800"},
    }));
    let location = bucket.text("location").to_ascii_uppercase();
    let location_type = match location.as_str() {
        place if MULTI_REGIONS.contains(&place) => "multi-region",
        place if DUAL_REGIONS.contains(&place) => "dual-region",
        place => {
            require!(is_region(&place.to_ascii_lowercase()), "Invalid location: '{place}'");
            "region"
        }
    };
    bucket.merge(&json!({
        "kind": "storage#bucket",
        "id": name,
        "selfLink": format!("https://www.googleapis.com/storage/v1/{path}"),
        "projectNumber": PROJECT_NUMBER,
        "timeCreated": cloud.timestamp(),
        "location": location,
        "locationType": location_type,
    }));
    save(cloud, call, path, bucket, 1)
}

fn patch(cloud: &mut Cloud, call: &Call, path: &str) -> Result<()> {
    let old = cloud.get(path)?;
    let mut new = merged(old, &call.patch);
    for field in ["name", "location"] {
        require!(
            new.text(field).eq_ignore_ascii_case(old.text(field)),
            "A bucket's {field} cannot be changed."
        );
    }
    for field in [
        "name",
        "location",
        "locationType",
        "kind",
        "id",
        "selfLink",
        "projectNumber",
        "timeCreated",
    ] {
        new.set(field, old[field].clone());
    }
    let generation = old.integer("metageneration").saturating_add(1);
    save(cloud, call, path, new, generation)
}

/// Checks a new or changed bucket, fills in its defaults, and stores it.
fn save(
    cloud: &mut Cloud,
    call: &Call,
    path: &str,
    mut bucket: Value,
    generation: i64,
) -> Result<()> {
    bucket.fill(json!({
        "storageClass": "STANDARD",
        "iamConfiguration": {"publicAccessPrevention": "inherited"},
    }));
    let class = bucket.text("storageClass").to_ascii_uppercase();
    require!(CLASSES.contains(&class.as_str()), "Invalid storageClass: '{class}'");
    check_labels(&bucket["labels"])?;
    for action in bucket.list("lifecycle.rule").iter().map(|rule| &rule["action"]) {
        let valid = match action.text("type") {
            "SetStorageClass" => CLASSES.contains(&action.text("storageClass")),
            other => ["Delete", "AbortIncompleteMultipartUpload"].contains(&other),
        };
        require!(valid, "Invalid lifecycle action: {action}");
    }
    if bucket.integer("retentionPolicy.retentionPeriod") > 0 {
        bucket.fill(json!({"retentionPolicy": {"effectiveTime": cloud.timestamp()}}));
    } else {
        bucket.remove("retentionPolicy");
    }
    set_access(call, &mut bucket)?;
    bucket.merge(&json!({
        "storageClass": class,
        "metageneration": generation.to_string(),
        "updated": cloud.timestamp(),
        "etag": null,
    }));
    cloud.resources.insert(path.into(), bucket);
    Ok(())
}

fn set_access(call: &Call, bucket: &mut Value) -> Result<()> {
    let asked = UNIFORM_ACCESS.iter().find_map(|path| call.body.at(path).as_bool());
    let uniform = asked.unwrap_or(bucket.flag(UNIFORM_ACCESS[0]));
    for path in UNIFORM_ACCESS {
        bucket.set(path, uniform);
    }
    for (list, parameter) in ACCESS_LISTS {
        let predefined = call.parameter(parameter);
        if uniform {
            require!(
                predefined.is_none() && call.body.list(list).is_empty(),
                "A bucket with uniform bucket-level access has no {list}."
            );
            bucket.remove(list);
        } else if let Some(predefined) = predefined {
            bucket.set(list, access_list(predefined));
        }
    }
    Ok(())
}

fn access_list(predefined: &str) -> Value {
    let entry = |entity: &str, role: &str| json!({"entity": entity, "role": role});
    let owners = entry(&format!("project-owners-{PROJECT_NUMBER}"), "OWNER");
    let other = match predefined {
        "publicRead" => entry("allUsers", "READER"),
        "publicReadWrite" => entry("allUsers", "WRITER"),
        "authenticatedRead" => entry("allAuthenticatedUsers", "READER"),
        "projectPrivate" => entry(&format!("project-viewers-{PROJECT_NUMBER}"), "READER"),
        _ => return json!([owners]),
    };
    json!([owners, other])
}
