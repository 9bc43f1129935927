//! `replacements`: a value from one object, copied into fields of others.

mod embedded;
pub mod path;

use saltern_sdk::prelude::*;

use self::path::Steps;
use crate::folder::Folder;
use crate::node::{BYTES_PER_NODE, Node, Tag};
use crate::object::{Id, Object};
use crate::run::Run;
use crate::select::Selector;
use crate::setting::{Setting, Settings};

const DEFAULT_FIELD: &str = "metadata.name";

pub fn apply_all(folder: &Folder, list: &Setting, objects: &mut [Object]) -> Result<()> {
    for entry in list.items()? {
        let path = entry.get("path").text()?;
        if path.is_empty() {
            entry.blame(apply(folder.run, &entry, objects))?;
            continue;
        }
        if entry.members()?.len() > 1 {
            return Err(entry.fail("has a `path`, so it can have nothing else"));
        }
        let (name, text) = entry.blame(folder.read_text(&path))?;
        let file = Settings::parse(&name, &text, false)?;
        for entry in file.top().items().unwrap_or_else(|_| vec![file.top()]) {
            entry.blame(apply(folder.run, &entry, objects))?;
        }
    }
    Ok(())
}

struct Options {
    delimiter: String,
    index: i64,
    creates: bool,
}

impl Options {
    fn read(setting: &Setting) -> Result<Self> {
        // `encoding` has no effect in Kustomize either.
        setting.allow("delimiter index create encoding")?;
        Ok(Self {
            delimiter: setting.get("delimiter").text()?,
            index: setting.get("index").integer()?,
            creates: setting.get("create").flag()?,
        })
    }

    fn parts<'a>(&self, node: &'a Node) -> Result<Vec<&'a str>> {
        match node {
            Node::Scalar(scalar) => Ok(scalar.text.split(&self.delimiter).collect()),
            _ => Err(Problem::new(format!("`delimiter` cannot split {}", node.describe()))),
        }
    }

    /// A scalar takes only the text, and keeps its type.
    fn write(&self, run: &Run, target: &mut Node, value: &Node, depth: usize) -> Result<()> {
        let mut text = value.text().to_owned();
        if !self.delimiter.is_empty() {
            let mut parts = self.parts(target)?;
            match usize::try_from(self.index) {
                Err(_) => parts.insert(0, value.text()),
                Ok(index) if index < parts.len() => parts[index] = value.text(),
                Ok(_) => parts.push(value.text()),
            }
            text = parts.join(&self.delimiter);
        }
        match target {
            Node::Scalar(scalar) => {
                run.count_nodes(text.len() / BYTES_PER_NODE)?;
                scalar.text = text;
            }
            _ => *target = run.copy(value, depth)?,
        }
        Ok(())
    }
}

fn apply(run: &Run, entry: &Setting, objects: &mut [Object]) -> Result<()> {
    entry.allow("source sourceValue targets path")?;
    let (source, literal, targets) =
        (entry.get("source"), entry.get("sourceValue"), entry.get("targets"));
    let value = match (source.is_set(), literal.is_set(), targets.is_set()) {
        (true, false, true) => source.blame(read_source(run, &source, objects))?,
        (false, true, true) => Node::scalar(literal.text()?, Tag::Unset),
        _ => return Err(entry.fail("needs `targets`, and either `source` or `sourceValue`")),
    };
    targets.items()?.iter().try_for_each(|it| it.blame(write_target(run, it, &value, objects)))
}

fn read_source(run: &Run, source: &Setting, objects: &[Object]) -> Result<Node> {
    source.allow("group version kind name namespace fieldPath options")?;
    let (name, namespace) = (source.get("name").text()?, source.get("namespace").text()?);
    let wanted = Id { of: source.object_type()?, name, namespace, is_cluster_wide: false };
    let is_meant = |id: &Id| {
        let namespace = if id.namespace.is_empty() { "default" } else { &id.namespace };
        (wanted.name.is_empty() || wanted.name == id.name)
            && (wanted.namespace.is_empty() || wanted.namespace == namespace)
            && wanted.of.admits(&id.of)
    };
    let mut found = objects.iter().filter(|it| it.ids().any(is_meant));
    let object = match (found.next(), found.next()) {
        (Some(only), None) => only,
        (Some(one), Some(other)) => {
            return Err(source.fail(&format!("could mean {} or {}", one.id(), other.id())));
        }
        _ => return Err(source.fail(&format!("selects nothing: there is no {wanted}"))),
    };
    let field = source.get("fieldPath").text()?;
    let field = if field.is_empty() { DEFAULT_FIELD } else { &field };
    let value = Steps::new(path::split(field))?.find(object.node()).filter(|it| !it.is_empty());
    let value = value
        .ok_or_else(|| source.fail(&format!("needs `{field}`, which {} lacks", object.id())))?;
    let options = Options::read(&source.get("options"))?;
    let mut value = run.copy(value, 0)?;
    if !options.delimiter.is_empty() {
        let parts = options.parts(&value)?;
        let part = usize::try_from(options.index).ok().and_then(|it| parts.get(it));
        let index = source.get("options").get("index");
        let part =
            part.ok_or_else(|| index.fail(&format!("is not one of the {} parts", parts.len())))?;
        value = Node::string(*part);
    }
    Ok(value)
}

fn write_target(run: &Run, target: &Setting, value: &Node, objects: &mut [Object]) -> Result<()> {
    target.allow("select reject fieldPaths options")?;
    if !target.get("select").is_set() {
        return Err(target.get("select").fail("is missing"));
    }
    let selector = Selector::read(&target.get("select"))?;
    let rejects =
        target.get("reject").items()?.iter().map(Selector::read).collect::<Result<Vec<_>>>()?;
    let options = Options::read(&target.get("options"))?;
    let blank = options.creates.then(|| match value {
        Node::Scalar(_) => Node::scalar("", Tag::Unset),
        Node::List(_) => Node::List(Vec::new()),
        Node::Map(_) => Node::empty_map(),
    });
    let mut fields = target.get("fieldPaths").texts()?;
    if fields.is_empty() {
        fields.push(DEFAULT_FIELD.into());
    }
    let paths = fields.iter().map(|it| Steps::new(path::split(it))).collect::<Result<Vec<_>>>()?;
    let is_chosen = |it: &Object| {
        selector.admits_an_id(it)
            && selector.admits_metadata(it)
            && !rejects.iter().any(|reject| reject.rejects(it))
    };
    for object in objects.iter_mut().filter(|it| is_chosen(it)) {
        for (field, steps) in fields.iter().zip(&paths) {
            let write = &mut |target: &mut Node| options.write(run, target, value, steps.len());
            object.try_edit(|node| match steps.visit(node, blank.as_ref(), write) {
                Ok(true) => Ok(()),
                Ok(false) => Err(Problem::new(format!("there is no `{field}` to replace"))
                    .hint("`options: {create: true}` makes it")),
                Err(problem) => {
                    Err(Problem { message: format!("at `{field}`, {problem}"), ..problem })
                }
            })?;
        }
    }
    Ok(())
}
