//! Templates: strip markers, the indent of `<<-`, and directives.
//!
//! Both markers and indents work on single lines of the source, across directives, so a template
//! is first laid out flat.

use std::iter::Peekable;
use std::vec::IntoIter;

use hcl_edit::template::{Directive, Element, Strip};

use super::native::{Lowering, span};
use super::{Expr, For, Kind};
use crate::{Name, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Quoted,
    /// A heredoc or a whole file.
    Bare,
    /// A `<<-` heredoc.
    Indented,
}

enum Token {
    Text(String),
    Value(Expr),
    If(Expr),
    Else,
    For(Option<Name>, Name, Expr),
    End,
}

#[derive(Default)]
struct Tokens {
    all: Vec<Token>,
    strips_next: bool,
}

impl Tokens {
    fn text(&mut self, text: &str) {
        let text = if std::mem::take(&mut self.strips_next) { text.trim_start() } else { text };
        self.all.push(Token::Text(text.into()));
    }

    fn control(&mut self, token: Token, strip: Strip) {
        if let (true, Some(Token::Text(text))) = (strip.strip_start(), self.all.last_mut()) {
            text.truncate(text.trim_end().len());
        }
        self.strips_next = strip.strip_end();
        self.all.push(token);
    }

    fn remove_indent(&mut self) {
        let (mut starts_line, mut indent, mut lines) = (true, usize::MAX, Vec::new());
        for token in &mut self.all {
            let was_start = std::mem::take(&mut starts_line);
            match token {
                Token::Text(text) => {
                    starts_line = text.ends_with('\n');
                    if was_start && !(starts_line && text.trim().is_empty()) {
                        indent =
                            indent.min(text.chars().take_while(|it| it.is_whitespace()).count());
                        lines.push(text);
                    }
                }
                _ if was_start => indent = 0,
                _ => {}
            }
        }
        for line in lines {
            *line = line.chars().skip(indent).collect();
        }
    }
}

impl Lowering<'_> {
    pub fn template<'a>(
        &self,
        elements: impl Iterator<Item = &'a Element>,
        style: Style,
    ) -> Result<Kind> {
        let mut tokens = Tokens::default();
        for element in elements {
            self.lay_out(element, style, &mut tokens)?;
        }
        if style == Style::Indented {
            tokens.remove_indent();
        }
        if let [Token::Value(value)] = &tokens.all[..] {
            return Ok(Kind::Wrapped(value.clone()));
        }
        Ok(self.assemble(&mut tokens.all.into_iter().peekable()))
    }

    fn lay_out(&self, element: &Element, style: Style, tokens: &mut Tokens) -> Result<()> {
        let inside = |template: &hcl_edit::template::Template, tokens: &mut Tokens| {
            template.iter().try_for_each(|it| self.lay_out(it, style, tokens))
        };
        match element {
            // Inside a directive `hcl-edit` decodes no escapes, so all text comes from the source.
            Element::Literal(text) => {
                let raw = self.source.slice(span(text));
                if style == Style::Quoted {
                    let invalid =
                        || self.source.problem(span(text).start, "the string has a bad escape");
                    tokens.text(&unescape(raw).ok_or_else(invalid)?);
                } else {
                    raw.split_inclusive('\n').for_each(|line| tokens.text(&unmark(line)));
                }
            }
            Element::Interpolation(it) => {
                tokens.control(Token::Value(self.expr(&it.expr)?), it.strip)
            }
            Element::Directive(directive) => match &**directive {
                Directive::If(it) => {
                    tokens.control(Token::If(self.expr(&it.if_expr.cond_expr)?), it.if_expr.strip);
                    inside(&it.if_expr.template, tokens)?;
                    if let Some(otherwise) = &it.else_expr {
                        tokens.control(Token::Else, otherwise.strip);
                        inside(&otherwise.template, tokens)?;
                    }
                    tokens.control(Token::End, it.endif_expr.strip);
                }
                Directive::For(it) => {
                    let head = &it.for_expr;
                    let key = head.key_var.as_ref().map(|it| it.as_str().into());
                    let collection = self.expr(&head.collection_expr)?;
                    tokens.control(
                        Token::For(key, head.value_var.as_str().into(), collection),
                        head.strip,
                    );
                    inside(&head.template, tokens)?;
                    tokens.control(Token::End, it.endfor_expr.strip);
                }
            },
        }
        Ok(())
    }

    /// Takes tokens up to the next `else` or end of a directive.
    fn assemble(&self, tokens: &mut Peekable<IntoIter<Token>>) -> Kind {
        let (mut parts, mut text) = (Vec::new(), String::new());
        let near = |expr: &Expr, kind| Expr::new(kind, self.source.place(expr.span()));
        while let Some(token) = tokens.next_if(|it| !matches!(it, Token::Else | Token::End)) {
            let part = match token {
                Token::Text(more) => {
                    text += &more;
                    continue;
                }
                Token::Value(value) => value,
                Token::If(condition) => {
                    let then = near(&condition, self.assemble(tokens));
                    tokens.next_if(|it| matches!(it, Token::Else));
                    let otherwise = near(&condition, self.assemble(tokens));
                    tokens.next();
                    near(&condition, Kind::Conditional(condition.clone(), then, otherwise))
                }
                Token::For(key_name, value_name, over) => {
                    let (collection, value) = (over.clone(), near(&over, self.assemble(tokens)));
                    tokens.next();
                    let each = For {
                        key_name,
                        value_name,
                        collection,
                        key: None,
                        value,
                        condition: None,
                        groups: false,
                    };
                    near(&over, Kind::Joined(near(&over, Kind::For(Box::new(each)))))
                }
                Token::Else | Token::End => break,
            };
            if !text.is_empty() {
                parts.push(near(&part, Kind::Literal(std::mem::take(&mut text).into())));
            }
            parts.push(part);
        }
        let rest = Kind::Literal(text.into());
        let Some(last) = parts.last() else { return rest };
        parts.push(near(last, rest));
        Kind::Template(parts)
    }
}

fn unmark(text: &str) -> String {
    text.replace("$${", "${").replace("%%{", "%{")
}

fn unescape(raw: &str) -> Option<String> {
    let (unmarked, mut out) = (unmark(raw), String::new());
    let mut rest = unmarked.as_str();
    while let Some((before, escape)) = rest.split_once('\\') {
        let code = |digits| char::from_u32(u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?);
        let (letter, length) = match escape.chars().next()? {
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            letter @ ('"' | '\\') => (letter, 1),
            'u' => (code(4)?, 5),
            'U' => (code(8)?, 9),
            _ => return None,
        };
        out += before;
        out.push(letter);
        rest = &escape[length..];
    }
    Some(out + rest)
}
