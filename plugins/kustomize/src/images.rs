//! New names, tags and digests for images.

use regex_lite::Regex;
use saltern_sdk::prelude::*;

use crate::fields::{Blank, Field};
use crate::node::{Node, Tag};
use crate::object::Object;
use crate::setting::Setting;

const TAG_AND_DIGEST: &str = "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$";

struct Change {
    pattern: Regex,
    name: String,
    tag: String,
    digest: String,
    tag_suffix: String,
}

pub fn apply(entry: &Setting, fields: &[Field], objects: &mut [Object]) -> Result<()> {
    entry.allow("name newName newTag digest tagSuffix")?;
    let text = |key| entry.get(key).text();
    let pattern = |name: &str| Regex::new(&format!("^{name}{TAG_AND_DIGEST}"));
    // Go reads more signs as themselves, such as the braces of `${IMAGE}`.
    let name = text("name")?;
    let change = Change {
        pattern: pattern(&name).or_else(|_| pattern(&regex_lite::escape(&name)))?,
        name: text("newName")?,
        tag: text("newTag")?,
        digest: text("digest")?,
        tag_suffix: text("tagSuffix")?,
    };
    for object in objects.iter_mut().filter(|it| it.id().of.kind != "CustomResourceDefinition") {
        // Kustomize makes both passes, and so adds a `tagSuffix` twice to the usual fields.
        object.try_edit(|node| change.in_any_containers(node))?;
        for field in fields {
            field.change(object, Blank::Nothing, &mut |node| change.update(node))?;
        }
    }
    Ok(())
}

impl Change {
    fn in_any_containers(&self, node: &mut Node) -> Result<()> {
        let Node::Map(members) = node else {
            return node.items_mut().iter_mut().try_for_each(|it| self.in_any_containers(it));
        };
        for (key, member) in members.iter_mut() {
            self.in_any_containers(member)?;
            if key == "containers" || key == "initContainers" {
                let mut images = member.items_mut().iter_mut().filter_map(|it| it.get_mut("image"));
                images.try_for_each(|it| self.update(it))?;
            }
        }
        Ok(())
    }

    fn update(&self, node: &mut Node) -> Result<()> {
        let image = node.text();
        if !self.pattern.is_match(image) {
            return Ok(());
        }
        // A colon before the first slash is a registry's port.
        let start = image.find('/').unwrap_or(0);
        let (rest, digest) = image[start..].split_once('@').unwrap_or((&image[start..], ""));
        let (rest, tag) = rest.split_once(':').unwrap_or((rest, ""));
        let name = if self.name.is_empty() { &image[..start + rest.len()] } else { &self.name };
        let (tag, digest) =
            match (self.tag.as_str(), self.digest.as_str(), self.tag_suffix.as_str()) {
                ("", "", "") => (tag.to_owned(), digest),
                ("", "", suffix) => ([tag, suffix].concat(), ""),
                (tag, digest, _) => (tag.to_owned(), digest),
            };
        let before = |sign, part: &str| if part.is_empty() { "" } else { sign };
        let image = [name, before(":", &tag), &tag, before("@", digest), digest].concat();
        node.set_scalar(&image, Tag::Unset)
    }
}
