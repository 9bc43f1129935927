//! The grammar of tags.

use std::rc::Rc;

use super::tokens::{Cleaned, Cursor, Token};
use super::{
    Action, Binding, Block, Expression, FilterCall, For, Macro, Mentions, Name, Statement, Target,
    Template, Term,
};
use crate::limits::{self, Level};
use crate::{Options, Result, Source, Value, filters};

pub(crate) fn parse(source: &Source, options: Options, reads_header: bool) -> Result<Template> {
    let cleaned = Cleaned::new(source, options, reads_header)?;
    let tokens = cleaned.tokens(&source.file)?;
    let mut parser = Parser {
        at: Cursor { file: &source.file, tokens: &tokens },
        height: 0,
        mentions: Mentions::default(),
        is_in_loop: false,
        blocks: Vec::new(),
    };
    let (body, _) = parser.statements(0, &[])?;
    Ok(Template {
        file: source.file.clone(),
        options: cleaned.options,
        body,
        blocks: parser.blocks,
    })
}

pub(super) struct Parser<'a> {
    pub at: Cursor<'a>,
    /// No less than that of the expression at hand.
    pub height: usize,
    pub mentions: Mentions,
    is_in_loop: bool,
    blocks: Vec<Rc<Block>>,
}

/// The filter behind `load_yaml`, `import_yaml` and their twins.
fn loader(tag: &str) -> FilterCall {
    let name = tag.replace("import_", "load_");
    FilterCall { filter: filters::filter(&name), name: name.into(), arguments: Vec::new() }
}

impl<'a> Parser<'a> {
    pub(super) fn descend(&self) -> Result<Level> {
        limits::descend().map_err(|problem| self.at.problem(self.at.line(), problem))
    }

    /// The rest of a tag that opened at `line`, and what follows up to the name of one of `ends`.
    fn section(&mut self, line: u32, ends: &[&str]) -> Result<(Vec<Statement>, &'a str)> {
        self.at.skip(":");
        self.at.expect("%}")?;
        self.statements(line, ends)
    }

    fn body(&mut self, line: u32, end: &str) -> Result<Vec<Statement>> {
        Ok(self.section(line, &[end])?.0)
    }

    /// A body that `break` cannot leave.
    fn closed_body(&mut self, line: u32, end: &str) -> Result<Vec<Statement>> {
        let was_in_loop = std::mem::take(&mut self.is_in_loop);
        let body = self.body(line, end);
        self.is_in_loop = was_in_loop;
        body
    }

    fn statements(&mut self, opened: u32, ends: &[&str]) -> Result<(Vec<Statement>, &'a str)> {
        let _level = self.descend()?;
        let mut body = Vec::new();
        loop {
            let (line, token) = (self.at.line(), self.at.peek());
            self.at.advance();
            self.height = 0;
            let action = match (token, ends.last()) {
                (Token::End, None) => return Ok((body, "")),
                (Token::End, Some(end)) => {
                    return Err(self.at.problem(opened, format_args!("`{end}` is missing")));
                }
                (Token::Text(text), _) => Action::Text((*text).into()),
                (Token::Word("{{"), _) => {
                    let value = self.tuple(Self::expression)?;
                    self.at.expect("}}").map(|()| Action::Print(value))?
                }
                _ => match self.at.name()? {
                    tag if ends.contains(&tag) => return Ok((body, tag)),
                    tag => {
                        let action = self.tag(tag, line, ends.last().copied())?;
                        self.at.expect("%}").map(|()| action)?
                    }
                },
            };
            body.push(Statement { line, action });
        }
    }

    fn tag(&mut self, tag: &str, line: u32, awaited: Option<&str>) -> Result<Action> {
        match tag {
            "if" => self.if_tag(line),
            "for" => self.for_tag(line),
            "break" | "continue" if !self.is_in_loop => {
                Err(self.at.problem(line, format_args!("`{tag}` is outside any loop")))
            }
            "break" => Ok(Action::Break),
            "continue" => Ok(Action::Continue),
            "set" => self.set_tag(line),
            "do" => self.tuple(Self::expression).map(Action::Do),
            "print" => self.expression().map(Action::Print),
            "with" => self.with_tag(line),
            "filter" => self.capture(None, line, "endfilter"),
            "macro" => self.macro_tag(line),
            "call" => self.call_tag(line),
            "block" => self.block_tag(line),
            "extends" => self.expression().map(Action::Extends),
            "include" => self.include_tag(),
            "import" => self.import_tag(None),
            "from" => self.names_import_tag(line),
            "import_yaml" | "import_json" | "import_text" => self.import_tag(Some(loader(tag))),
            "load_yaml" | "load_json" | "load_text" => self.load_tag(loader(tag), line),
            "profile" | "autoescape" => self.inline_tag(tag, line),
            _ => {
                let problem = self.at.problem(line, format_args!("unexpected tag `{tag}`"));
                Err(match awaited {
                    Some(end) => problem.hint(format!("the tag that is open ends with `{end}`")),
                    None => problem,
                })
            }
        }
    }

    fn if_tag(&mut self, line: u32) -> Result<Action> {
        let mut branches = Vec::new();
        loop {
            self.height = 0;
            let condition = self.tuple(Self::or)?;
            let (body, end) = self.section(line, &["elif", "else", "endif"])?;
            branches.push((condition, body));
            match end {
                "elif" => {}
                "else" => return Ok(Action::If(branches, self.body(line, "endif")?)),
                _ => return Ok(Action::If(branches, Vec::new())),
            }
        }
    }

    fn for_tag(&mut self, line: u32) -> Result<Action> {
        let target = self.targets()?;
        self.at.expect("in")?;
        let items = self.tuple(Self::or)?;
        let condition = self.at.skip("if").then(|| self.expression()).transpose()?;
        let is_recursive = self.at.skip("recursive");
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        let (body, end) = self.section(line, &["else", "endfor"])?;
        self.is_in_loop = was_in_loop;
        let otherwise = if end == "else" { self.body(line, "endfor")? } else { Vec::new() };
        Ok(Action::For(Rc::new(For { target, items, condition, is_recursive, body, otherwise })))
    }

    fn targets(&mut self) -> Result<Target> {
        let _level = self.descend()?;
        let first = self.target()?;
        if self.at.word(0) != "," {
            return Ok(first);
        }
        let mut all = vec![first];
        while self.at.skip(",") && !matches!(self.at.word(0), ")" | "in" | "=") {
            all.push(self.target()?);
        }
        Ok(Target::Many(all))
    }

    fn target(&mut self) -> Result<Target> {
        if self.at.skip("(") {
            let inner = self.targets()?;
            return self.at.expect(")").map(|()| inner);
        }
        if matches!(self.at.word(0), "true" | "True" | "false" | "False" | "none" | "None") {
            return Err(self.at.expected("a name"));
        }
        let name = self.at.name()?.into();
        Ok(match self.at.skip(".") {
            true => Target::Attribute(name, self.at.name()?.into()),
            false => Target::Name(name),
        })
    }

    fn set_tag(&mut self, line: u32) -> Result<Action> {
        let target = self.targets()?;
        if self.at.skip("=") {
            Ok(Action::Set(target, self.tuple(Self::expression)?))
        } else {
            self.capture(Some(target), line, "endset")
        }
    }

    fn capture(&mut self, target: Option<Target>, line: u32, end: &str) -> Result<Action> {
        let mut filters = if target.is_none() { vec![self.filter_call()?] } else { Vec::new() };
        while self.at.skip("|") {
            filters.push(self.filter_call()?);
        }
        Ok(Action::Capture(target, filters, self.body(line, end)?))
    }

    fn load_tag(&mut self, loader: FilterCall, line: u32) -> Result<Action> {
        self.at.expect("as")?;
        Ok(Action::Capture(Some(self.targets()?), vec![loader], self.closed_body(line, "endload")?))
    }

    fn inline_tag(&mut self, tag: &str, line: u32) -> Result<Action> {
        self.at.skip("as");
        let is_off = matches!(*self.expression()?.term, Term::Constant(Value::Bool(false)));
        if tag == "autoescape" && !is_off {
            let problem = self.at.problem(line, "turning `autoescape` on is not supported");
            return Err(problem.hint("use the filter `escape`"));
        }
        self.body(line, &format!("end{tag}")).map(Action::Inline)
    }

    fn with_tag(&mut self, line: u32) -> Result<Action> {
        let mut assignments = Vec::new();
        while self.at.word(0) != "%}" {
            if !assignments.is_empty() {
                self.at.expect(",")?;
            }
            let target = self.targets()?;
            self.at.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(Action::With(assignments, self.body(line, "endwith")?))
    }

    fn parameters(&mut self) -> Result<Vec<(Name, Option<Expression>)>> {
        self.at.expect("(")?;
        self.separated(")", |parser| {
            let name = parser.at.name()?.into();
            Ok((name, parser.at.skip("=").then(|| parser.expression()).transpose()?))
        })
    }

    fn macro_body(
        &mut self,
        name: &str,
        parameters: Vec<(Name, Option<Expression>)>,
        line: u32,
        end: &str,
    ) -> Result<Rc<Macro>> {
        let outer = std::mem::take(&mut self.mentions);
        let body = self.closed_body(line, end)?;
        let is_free = |name| parameters.iter().all(|(declared, _)| &**declared != name);
        let mentions = Mentions {
            varargs: self.mentions.varargs && is_free("varargs"),
            kwargs: self.mentions.kwargs && is_free("kwargs"),
            caller: self.mentions.caller && is_free("caller"),
        };
        self.mentions.varargs |= outer.varargs;
        self.mentions.kwargs |= outer.kwargs;
        self.mentions.caller |= outer.caller;
        Ok(Rc::new(Macro { name: name.into(), parameters, body, mentions }))
    }

    fn macro_tag(&mut self, line: u32) -> Result<Action> {
        let (name, parameters) = (self.at.name()?, self.parameters()?);
        self.macro_body(name, parameters, line, "endmacro").map(Action::Macro)
    }

    fn call_tag(&mut self, line: u32) -> Result<Action> {
        let parameters = if self.at.word(0) == "(" { self.parameters()? } else { Vec::new() };
        let Term::Call(callee, arguments) = *self.expression()?.term else {
            return Err(self.at.problem(line, "`call` needs a macro and its arguments"));
        };
        Ok(Action::Call(self.macro_body("caller", parameters, line, "endcall")?, callee, arguments))
    }

    fn block_tag(&mut self, line: u32) -> Result<Action> {
        let name = self.at.name()?;
        let (is_scoped, is_required) = (self.at.skip("scoped"), self.at.skip("required"));
        let body = self.closed_body(line, "endblock")?;
        self.at.skip(name);
        if self.blocks.iter().any(|block| &*block.name == name) {
            return Err(self.at.problem(line, format_args!("the block `{name}` appears twice")));
        }
        let (name, file) = (name.into(), self.at.file.into());
        let block = Rc::new(Block { name, file, is_scoped, is_required, body });
        self.blocks.push(block.clone());
        Ok(Action::Block(block))
    }

    fn context(&mut self) -> Option<bool> {
        let with = self.at.skip_two("with", "context").then_some(true);
        with.or_else(|| self.at.skip_two("without", "context").then_some(false))
    }

    fn include_tag(&mut self) -> Result<Action> {
        let (template, is_optional) = (self.expression()?, self.at.skip_two("ignore", "missing"));
        Ok(Action::Include { template, is_optional, has_context: self.context().unwrap_or(true) })
    }

    fn import_tag(&mut self, loader: Option<FilterCall>) -> Result<Action> {
        let template = self.expression()?;
        self.at.expect("as")?;
        let binding = Binding::Module(self.at.name()?.into(), loader);
        Ok(Action::Import { template, binding, has_context: self.context().unwrap_or(false) })
    }

    fn names_import_tag(&mut self, line: u32) -> Result<Action> {
        let template = self.expression()?;
        self.at.expect("import")?;
        let mut names = Vec::new();
        while self.at.word(1) != "context" {
            let name = self.at.name()?;
            if name.starts_with('_') {
                return Err(self.at.problem(line, format_args!("`{name}` is private to its file")));
            }
            let alias = if self.at.skip("as") { self.at.name()? } else { name };
            names.push((name.into(), alias.into()));
            if !self.at.skip(",") {
                break;
            }
        }
        let has_context = self.context().unwrap_or(false);
        Ok(Action::Import { template, binding: Binding::Names(names), has_context })
    }
}
