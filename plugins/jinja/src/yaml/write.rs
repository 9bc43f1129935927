//! The layout of lists and mappings, as PyYAML has it when it runs on libyaml.

use std::collections::HashMap;

use super::spelling;
use super::write_text::{Page, is_break};
use crate::value::sort_by_key;
use crate::{Result, Value, limits};

const MAX_SIMPLE_KEY: usize = 128;

/// The options of `yaml.dump`.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Whether collections are in brackets. With no choice, those that hold only scalars are.
    pub flow: Option<bool>,
    /// Whether keys are sorted.
    pub sort_keys: bool,
    /// Whether an `OrderedDict` keeps its order even so.
    pub spares_ordered: bool,
    /// The spaces for each level.
    pub indent: usize,
    /// The column after which lines are folded.
    pub width: usize,
    /// Whether the dashes of a list stand further in than its key.
    pub indent_lists: bool,
    /// Whether what is no ASCII is written as it is, and not escaped.
    pub allow_unicode: bool,
}

impl Style {
    /// A line for each item.
    pub const BLOCK: Self = Self {
        flow: Some(false),
        sort_keys: true,
        spares_ordered: true,
        indent: 2,
        width: 80,
        indent_lists: false,
        allow_unicode: true,
    };
    /// Brackets throughout.
    pub const FLOW: Self = Self { flow: Some(true), ..Self::BLOCK };
}

/// Writes one document, which ends in a line break.
pub fn dump(value: &Value, style: Style) -> Result<String> {
    let _level = limits::descend()?;
    let indent = if (2..10).contains(&style.indent) { style.indent } else { 2 };
    let page = Page::new(if style.width > indent * 2 { style.width } else { 80 });
    let style = Style { indent, ..style };
    let mut writer = Writer { style, page, anchors: HashMap::new(), anchor_count: 0 };
    writer.find_shared(value)?;
    writer.node(value, Place { indent: None, is_in_flow: false, role: Role::Item })?;
    writer.page.start_line(0);
    Ok(writer.page.text)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Item,
    SimpleKey,
    Value,
}

#[derive(Clone, Copy)]
struct Place {
    /// That of the collection around, if there is one.
    indent: Option<usize>,
    is_in_flow: bool,
    role: Role,
}

enum Anchor {
    Needless,
    Wanted(usize),
    Written(usize),
}

struct Writer {
    style: Style,
    page: Page,
    anchors: HashMap<usize, Anchor>,
    anchor_count: usize,
}

impl Writer {
    /// The items of a list, or a mapping's keys and values in turn.
    fn children(&self, value: &Value) -> Result<Vec<Value>> {
        let Value::Dict(dict) = value else {
            return value.as_items().ok_or_else(|| value.is_no_data());
        };
        let mut entries = dict.entries();
        if self.style.sort_keys && !(self.style.spares_ordered && dict.is_ordered()) {
            entries = sort_by_key(&entries, false, |(key, _)| Ok(key.clone())).unwrap_or(entries);
        }
        Ok(entries.into_iter().flat_map(<[Value; 2]>::from).collect())
    }

    fn find_shared(&mut self, value: &Value) -> Result<()> {
        let Some(address) = value.address() else { return Ok(()) };
        let _level = limits::descend()?;
        match self.anchors.get_mut(&address) {
            Some(anchor @ Anchor::Needless) => {
                self.anchor_count += 1;
                *anchor = Anchor::Wanted(self.anchor_count);
            }
            Some(_) => {}
            None => {
                self.anchors.insert(address, Anchor::Needless);
                self.children(value)?.iter().try_for_each(|child| self.find_shared(child))?;
            }
        }
        Ok(())
    }

    fn node(&mut self, value: &Value, place: Place) -> Result<()> {
        let _level = limits::descend()?;
        limits::allow_text(self.page.text.len())?;
        let deeper = place.indent.unwrap_or(0) + self.style.indent;
        if let Value::Str(text) = value {
            let is_key = place.role == Role::SimpleKey;
            match self.style.allow_unicode || text.is_ascii() {
                true => self.page.scalar(text, deeper, place.is_in_flow, is_key),
                false => self.page.double_quoted(text, (!is_key).then_some(deeper), false),
            }
            return Ok(());
        }
        if let Some(spelled) = spelling(value) {
            self.page.word(&spelled);
            return Ok(());
        }
        if let Some(anchor) = value.address().and_then(|it| self.anchors.get_mut(&it)) {
            match *anchor {
                Anchor::Needless => {}
                Anchor::Wanted(number) => {
                    *anchor = Anchor::Written(number);
                    self.page.word(&format!("&id{number:03}"));
                }
                Anchor::Written(number) => {
                    self.page.word(&format!("*id{number:03}"));
                    return Ok(());
                }
            }
        }
        let (children, is_mapping) = (self.children(value)?, value.as_dict().is_some());
        let is_flat = || children.iter().all(|it| it.as_str().is_some() || spelling(it).is_some());
        if place.is_in_flow || children.is_empty() || self.style.flow.unwrap_or_else(is_flat) {
            return self.flow(&children, is_mapping, deeper);
        }
        let stays_level = !is_mapping
            && place.role == Role::Value
            && !self.page.is_in_indentation
            && !self.style.indent_lists;
        let indent = place.indent.map_or(0, |outer| if stays_level { outer } else { deeper });
        self.block(&children, is_mapping, indent)
    }

    fn flow(&mut self, children: &[Value], is_mapping: bool, indent: usize) -> Result<()> {
        let place = |role| Place { indent: Some(indent), is_in_flow: true, role };
        self.page.open_bracket(if is_mapping { "{" } else { "[" });
        for (index, member) in children.chunks(if is_mapping { 2 } else { 1 }).enumerate() {
            if index > 0 {
                self.page.attach(",");
            }
            self.page.fold_if_long(indent);
            match member {
                [key, _] if is_simple_key(key) => {
                    self.node(key, place(Role::SimpleKey))?;
                    self.page.attach(":");
                }
                [key, _] => {
                    self.page.word("?");
                    self.node(key, place(Role::Value))?;
                    self.page.fold_if_long(indent);
                    self.page.word(":");
                }
                _ => {}
            }
            self.node(&member[member.len() - 1], place(Role::Item))?;
        }
        self.page.attach(if is_mapping { "}" } else { "]" });
        Ok(())
    }

    fn block(&mut self, children: &[Value], is_mapping: bool, indent: usize) -> Result<()> {
        let place = |role| Place { indent: Some(indent), is_in_flow: false, role };
        for member in children.chunks(if is_mapping { 2 } else { 1 }) {
            self.page.start_line(indent);
            match member {
                [key, _] if is_simple_key(key) => {
                    self.node(key, place(Role::SimpleKey))?;
                    self.page.attach(":");
                }
                [key, _] => {
                    self.page.bullet("?");
                    self.node(key, place(Role::Value))?;
                    self.page.start_line(indent);
                    self.page.bullet(":");
                }
                _ => self.page.bullet("-"),
            }
            let role = if is_mapping { Role::Value } else { Role::Item };
            self.node(&member[member.len() - 1], place(role))?;
        }
        Ok(())
    }
}

fn is_simple_key(key: &Value) -> bool {
    match key {
        Value::Str(text) => text.len() <= MAX_SIMPLE_KEY && !text.contains(is_break),
        Value::Tuple(items) => items.is_empty(),
        _ => true,
    }
}
