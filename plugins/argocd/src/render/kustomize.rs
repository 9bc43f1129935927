//! A kustomization, after the `kustomize edit` commands that an Application's options stand for.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use super::Job;
use crate::application::{Kustomize, Texts};
use crate::read::{document, items, text};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn render(job: &Job<'_>, file: Option<&str>) -> Result<Expansion> {
    let params = match job.source.kustomize.as_ref().zip(file) {
        Some((options, file)) => {
            let written = document(job.host, &format!("{}/{file}", job.folder()))?;
            json!({ "overrides": edits(job, options, &written)?, "api-versions": options.api_versions })
        }
        None => json!({}),
    };
    job.delegate("kustomize", params, "")
}

/// The fields of the kustomization that change.
fn edits(job: &Job<'_>, options: &Kustomize, written: &Value) -> Result<Object> {
    let own = |name: &str| {
        let found =
            written.as_object().into_iter().flatten().rfind(|it| it.0.eq_ignore_ascii_case(name));
        found.map_or(&Value::Null, |it| it.1)
    };
    let expanded = |texts: &Texts| {
        Texts::from_iter(texts.iter().map(|(key, it)| (key.clone(), job.environment.expand(it))))
    };
    let mut edits = Object::new();
    let texts = [
        ("namePrefix", &options.name_prefix),
        ("nameSuffix", &options.name_suffix),
        ("namespace", &options.namespace),
    ];
    edits.extend(
        texts.into_iter().filter(|it| !it.1.is_empty()).map(|(name, it)| (name.into(), json!(it))),
    );

    let mut images = items(own("images")).to_vec();
    for written in &options.images {
        let mut image = image(&job.environment.expand(written))?;
        let old =
            images.iter().position(|it| it["name"] == image["name"]).map(|at| images.remove(at));
        for field in ["newName", "newTag", "digest"] {
            if image[field] == "*" {
                image[field] = old.as_ref().map(|it| it[field].clone()).unwrap_or_default();
            }
        }
        images.push(image);
        images.sort_by(|one, other| text(&one["name"]).cmp(text(&other["name"])));
    }
    let mut replicas = items(own("replicas")).to_vec();
    for it in &options.replicas {
        let count = it.count.as_u64().or_else(|| it.count.as_str()?.parse().ok());
        let count = count.ok_or_else(|| {
            Problem::new(format!("the replicas of `{}` must be a number", it.name))
        })?;
        replicas.retain(|old| old["name"] != *it.name);
        replicas.push(json!({ "name": it.name, "count": count }));
    }
    let is_there = |name: &&String| {
        !options.ignore_missing_components
            || job.host.entries(&format!("{}/{name}", job.folder())).is_ok()
    };
    let mut components = items(own("components")).to_vec();
    let added = Vec::from_iter(
        options
            .components
            .iter()
            .filter(is_there)
            .map(|it| json!(it))
            .filter(|it| !components.contains(it)),
    );
    components.extend(added);
    let patches = [items(own("patches")), &options.patches].concat();
    let (mut labels, given) = (items(own("labels")).to_vec(), expanded(&options.common_labels));
    if options.label_without_selector && !given.is_empty() {
        let flags = [false, options.label_include_templates];
        let is_alike = |it: &Value| {
            ["includeSelectors", "includeTemplates"].map(|flag| it[flag] == true) == flags
        };
        let at = labels.iter().position(is_alike).unwrap_or(labels.len());
        labels.extend((at == labels.len()).then(|| json!({ "includeTemplates": flags[1] })));
        if let Some(entry) = labels[at].as_object_mut() {
            let pairs = with(
                entry.get("pairs").unwrap_or(&Value::Null),
                given,
                options.force_common_labels,
                "Labels",
            )?;
            entry.insert("pairs".into(), pairs);
        }
    } else if !given.is_empty() {
        edits.insert(
            "commonLabels".into(),
            with(own("commonLabels"), given, options.force_common_labels, "Labels")?,
        );
    }
    let given = &options.common_annotations;
    if !given.is_empty() {
        let given =
            if options.common_annotations_envsubst { expanded(given) } else { given.clone() };
        let all =
            with(own("commonAnnotations"), given, options.force_common_annotations, "Annotations")?;
        edits.insert("commonAnnotations".into(), all);
    }
    let lists = [
        ("images", images),
        ("replicas", replicas),
        ("components", components),
        ("patches", patches),
        ("labels", labels),
    ];
    let changed = lists.into_iter().filter(|(name, list)| list != items(own(name)));
    edits.extend(changed.map(|(name, list)| (name.into(), list.into())));
    Ok(edits)
}

fn with(own: &Value, more: Texts, is_forced: bool, what: &str) -> Result<Value> {
    let mut all = own.as_object().cloned().unwrap_or_default();
    for (key, value) in more {
        if all.insert(key.clone(), value.into()).is_some() && !is_forced {
            return Err(Problem::new(format!("the kustomization sets `{key}` already"))
                .hint(format!("to replace it, set `forceCommon{what}`")));
        }
    }
    Ok(all.into())
}

/// `[NAME=]IMAGE[:TAG][@DIGEST]`, as an item of `images`.
fn image(written: &str) -> Result<Value> {
    let (name, rest) =
        written.split_once('=').map_or((None, written), |(name, rest)| (Some(name), rest));
    let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, it)| (rest, Some(it)));
    let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (image, tag) = tagged.map_or((rest, None), |(image, tag)| (image, Some(tag)));
    if name.or(tag).or(digest).is_none() {
        return Err(Problem::new(format!("the image `{written}` has no new name, tag or digest")));
    }
    Ok(
        json!({ "name": name.unwrap_or(image), "newName": name.map(|_| image), "newTag": tag, "digest": digest }),
    )
}
