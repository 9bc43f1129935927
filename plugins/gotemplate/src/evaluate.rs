//! Runs one template.

use std::rc::Rc;

use crate::engine::{NO_VALUE, Turn};
use crate::functions::{Body, Call, Function};
use crate::limits::{self, BYTES_PER_STEP};
use crate::syntax::{Branch, File, Name, Node, Operand, Pipeline, Template, Term};
use crate::{Engine, Error, Integer, Result, Value, printf};

/// Says that the output from some offset on comes from some offset of the file.
pub struct Mark {
    pub output: usize,
    pub source: usize,
    /// It is the file's own text, and not an action's.
    pub is_copied: bool,
}

pub struct Run<'r, 'w> {
    engine: &'r mut Engine<'w>,
    file: &'r Rc<File>,
    out: &'r mut Vec<u8>,
    marks: Option<&'r mut Vec<Mark>>,
    variables: Vec<(&'r [u8], Value)>,
    /// The last operand was a map's missing or nil member. Go lets other nils stand for a map.
    was_nil_member: bool,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'r, 'w> Run<'r, 'w> {
    pub fn start(
        engine: &'r mut Engine<'w>,
        template: &'r Template,
        data: &Value,
        out: &'r mut Vec<u8>,
        marks: Option<&'r mut Vec<Mark>>,
    ) -> Result<()> {
        let variables = vec![(&b""[..], data.clone())];
        let mut run =
            Self { engine, file: &template.file, out, marks, variables, was_nil_member: false };
        run.nodes(&template.body, data).map(drop)
    }

    #[cold]
    fn fail(&self, at: usize, error: impl Into<Error>) -> Error {
        error.into().at(self.file.place(at))
    }

    fn name(&self, name: &Name) -> &'r [u8] {
        &self.file.text[name.clone()]
    }

    fn mark(&mut self, source: usize, is_copied: bool) -> Result<()> {
        if let Some(marks) = &mut self.marks {
            marks.push(Mark { output: self.out.len(), source, is_copied });
        }
        limits::check_text(self.out.len()).map_err(|error| self.fail(source, error))
    }

    fn nodes(&mut self, nodes: &[Node], dot: &Value) -> Result<Flow> {
        for node in nodes {
            let flow = match node {
                Node::Text(bytes) => {
                    self.mark(bytes.start, true)?;
                    self.out.extend_from_slice(self.name(bytes));
                    continue;
                }
                Node::Action(pipeline) => self.action(pipeline, dot).map(|()| Flow::Next)?,
                Node::If(branch) | Node::With(branch) | Node::Range(branch) => {
                    let known = self.variables.len();
                    self.engine.descend().map_err(|error| self.fail(branch.subject.at, error))?;
                    let subject = self.pipeline(&branch.subject, dot)?;
                    let flow = match node {
                        Node::Range(_) => self.range(branch, &subject, dot)?,
                        _ if !subject.is_true() => self.nodes(&branch.otherwise, dot)?,
                        Node::With(_) => self.nodes(&branch.body, &subject)?,
                        _ => self.nodes(&branch.body, dot)?,
                    };
                    self.engine.ascend();
                    self.variables.truncate(known);
                    flow
                }
                Node::Template { at, name, data } => {
                    self.template(*at, name, data.as_ref(), dot).map(|()| Flow::Next)?
                }
                Node::Break => Flow::Break,
                Node::Continue => Flow::Continue,
            };
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn action(&mut self, pipeline: &Pipeline, dot: &Value) -> Result<()> {
        let value = self.pipeline(pipeline, dot)?;
        if pipeline.variables.is_empty() {
            self.mark(pipeline.at, false)?;
            match value {
                Value::Nil => self.out.extend_from_slice(NO_VALUE),
                _ => printf::write(self.out, &value).map_err(|it| self.fail(pipeline.at, it))?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn template(
        &mut self,
        at: usize,
        name: &[u8],
        data: Option<&Pipeline>,
        dot: &Value,
    ) -> Result<()> {
        let data = data.map(|data| self.pipeline(data, dot)).transpose()?.unwrap_or_default();
        self.mark(at, false)?;
        self.engine.route.push(Turn::Call(self.file.clone(), at));
        let template = self.engine.descend().and_then(|()| self.engine.find(name));
        template
            .and_then(|template| Run::start(self.engine, &template, &data, self.out, None))
            .map_err(|error| self.fail(at, error))?;
        self.engine.ascend();
        self.engine.route.pop();
        Ok(())
    }

    #[inline(never)]
    fn range(&mut self, branch: &Branch, subject: &Value, dot: &Value) -> Result<Flow> {
        let at = branch.subject.at;
        let turns: Box<dyn Iterator<Item = (Value, Value)>> = match subject {
            Value::Nil => Box::new([].into_iter()),
            Value::List(list) => Box::new((0..).map(Value::int).zip(list.iter().cloned())),
            Value::Bytes(bytes) => Box::new(
                (0..)
                    .map(Value::int)
                    .zip(bytes.iter().map(|byte| Value::Int((*byte).into(), Integer::Uint8))),
            ),
            Value::Map(map) => Box::new(map.pairs().into_iter().map(|(key, it)| (key.into(), it))),
            Value::Int(count, of) if branch.subject.variables.len() < 2 => {
                Box::new((0..*count).map(|turn| (Value::int(turn), Value::Int(turn, *of))))
            }
            _ => return Err(self.fail(at, format!("cannot range over {}", subject.type_name()))),
        };
        let (known, mut is_empty) = (self.variables.len(), true);
        for (key, item) in turns {
            is_empty = false;
            self.engine.spend(1).map_err(|error| self.fail(at, error))?;
            for (name, value) in branch.subject.variables.iter().rev().zip([&item, &key]) {
                *self.variable(name)? = value.clone();
            }
            self.engine.route.push(Turn::Key(key));
            let flow = self.nodes(&branch.body, &item)?;
            self.engine.route.pop();
            self.variables.truncate(known);
            if flow == Flow::Break {
                break;
            }
        }
        if is_empty { self.nodes(&branch.otherwise, dot) } else { Ok(Flow::Next) }
    }

    fn variable(&mut self, name: &Name) -> Result<&mut Value> {
        let word = self.name(name);
        match self.variables.iter().rposition(|(other, _)| *other == word) {
            Some(index) => Ok(&mut self.variables[index].1),
            None => {
                Err(self.fail(name.start, format!("undefined variable `${}`", word.escape_ascii())))
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Result {
        self.engine.descend().map_err(|error| self.fail(pipeline.at, error))?;
        let mut piped = None;
        for command in &pipeline.commands {
            if matches!(command.head.term, Term::Constant(Value::Nil)) {
                return Err(self.fail(command.head.at, "nil is not a command"));
            }
            piped = Some(self.operand(&command.head, &command.arguments, piped, dot)?);
        }
        self.engine.ascend();
        let value = piped.unwrap_or_default();
        for name in &pipeline.variables {
            if pipeline.assigns {
                *self.variable(name)? = value.clone();
            } else {
                self.variables.push((self.name(name), value.clone()));
            }
        }
        self.was_nil_member = false;
        Ok(value)
    }

    fn operand(
        &mut self,
        operand: &Operand,
        arguments: &[Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result {
        let is_bare = operand.fields.is_empty();
        let mut value = match &operand.term {
            Term::Function(function) if is_bare => {
                return self.call(function, operand.at, arguments, piped, dot);
            }
            _ if is_bare && (piped.is_some() || !arguments.is_empty()) => {
                return Err(self.fail(operand.at, "this is no function, and is given arguments"));
            }
            Term::Function(function) => self.call(function, operand.at, &[], None, dot)?,
            Term::Constant(value) => value.clone(),
            Term::Dot => dot.clone(),
            Term::Variable(name) => self.variable(name)?.clone(),
            Term::Pipeline(pipeline) => self.pipeline(pipeline, dot)?,
        };
        self.was_nil_member = false;
        // So `(.a).b` is nil where `.a.b` fails.
        let Some((last, path)) = operand.fields.split_last().filter(|_| !value.is_nil()) else {
            return Ok(value);
        };
        for field in path {
            value = self.member(&value, field, &[], operand)?;
        }
        let (arguments, _) = self.arguments(arguments, piped, dot)?;
        value = self.member(&value, last, &arguments, operand)?;
        self.was_nil_member = value.is_nil();
        Ok(value)
    }

    #[inline(never)]
    fn member(
        &self,
        owner: &Value,
        field: &Name,
        arguments: &[Value],
        operand: &Operand,
    ) -> Result {
        let key = self.name(field);
        let name = || std::str::from_utf8(key).unwrap_or_default();
        let called = match owner {
            _ if !key.first().is_some_and(u8::is_ascii_uppercase) => None,
            Value::Map(map) => (map.of.method)(owner, name(), arguments),
            Value::List(list) => (list.of.method)(owner, name(), arguments),
            Value::Object(object) => object.method(name(), arguments),
            _ => None,
        };
        if let Some(result) = called {
            return result.map_err(|error| self.fail(operand.at, error.in_function(name())));
        }
        let found = match owner {
            Value::Map(map) => Some(map.get(key).unwrap_or_else(map.of.zero)),
            Value::Object(object) => {
                object.fields().into_iter().find(|(other, _)| *other == name()).map(|(_, it)| it)
            }
            _ => None,
        };
        let message = match (found, owner) {
            (Some(value), _) if arguments.is_empty() => return Ok(value),
            (Some(_), _) => format!("`{}` is no method, and is given arguments", name()),
            (None, _) => {
                let start = operand.fields.first().map_or(field.start, |first| first.start) - 1;
                let path = self.name(&(start..field.start - 1)).escape_ascii();
                let what = if owner.is_nil() { "nil" } else { owner.type_name() };
                let subject =
                    if start + 1 == field.start { "the value".into() } else { format!("`{path}`") };
                format!("{subject} is {what}, and has no field `{}`", name())
            }
        };
        Err(self.fail(operand.at, message))
    }

    /// The values, and a bit for each that was a nil member.
    fn arguments(
        &mut self,
        operands: &[Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<(Vec<Value>, u64)> {
        let mut values = Vec::with_capacity(operands.len() + usize::from(piped.is_some()));
        let mut nil_members = 0;
        for (index, operand) in operands.iter().enumerate() {
            values.push(self.operand(operand, &[], None, dot)?);
            nil_members |= u64::from(self.was_nil_member && index < 64) << (index % 64);
        }
        values.extend(piped);
        Ok((values, nil_members))
    }

    fn call(
        &mut self,
        function: &Function,
        at: usize,
        operands: &[Operand],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result {
        let count = operands.len() + usize::from(piped.is_some());
        function.check_count(count).map_err(|error| self.fail(at, error))?;
        let body = match function.body {
            Body::Eager(body) => body,
            Body::StopsAt(truth) => {
                let mut last = Value::Nil;
                for operand in operands {
                    last = self.operand(operand, &[], None, dot)?;
                    if last.is_true() == truth {
                        return Ok(last);
                    }
                }
                return Ok(piped.unwrap_or(last));
            }
        };
        let (arguments, nil_members) = self.arguments(operands, piped, dot)?;
        self.engine.route.push(Turn::Call(self.file.clone(), at));
        let result = body(&mut Call { engine: self.engine, arguments: &arguments, nil_members });
        self.engine.route.pop();
        self.was_nil_member = false;
        result
            .and_then(|value| self.pay_for(&value).map(|()| value))
            .map_err(|error| self.fail(at, error.in_function(function.name)))
    }

    fn pay_for(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Text(text) => {
                limits::check_text(text.len())?;
                self.engine.spend(1 + text.len() / BYTES_PER_STEP)
            }
            Value::List(list) => {
                limits::check_items(list.len())?;
                self.engine.spend(1 + list.len() / 16)
            }
            _ => self.engine.spend(1),
        }
    }
}
