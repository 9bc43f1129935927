//! Turns each `+`, `%` and `tailstrict` call of a file into a call of the prelude. Every line stays
//! where it was.

use rsjsonnet_lang::arena::Arena;
use rsjsonnet_lang::ast::{
    Arg, Assert, BinaryOp, Bind, CompSpecPart, Expr, ExprKind, Field, FieldName, Member, ObjInside,
    Param,
};
use rsjsonnet_lang::interner::StrInterner;
use rsjsonnet_lang::lexer::Lexer;
use rsjsonnet_lang::parser::Parser;
use rsjsonnet_lang::program::LoadError;
use rsjsonnet_lang::span::{SpanId, SpanManager};
use rsjsonnet_lang::token::{STokenKind as Sign, Token, TokenKind};

use super::errors;

/// The library's parser and analyser recurse, on the guest's stack.
pub const MAX_NESTING: usize = 500;
/// The variable that holds the prelude.
pub const PRELUDE: &str = "__saltern";

/// A mistake, at a byte of the code.
pub type Mistake = (usize, String);

pub fn rewrite(code: &str) -> Result<String, Mistake> {
    let (arena, names, mut spans) = (Arena::new(), StrInterner::new(), SpanManager::new());
    let (context, _) = spans.insert_source_context(code.len());
    let explain = |error: LoadError, spans: &SpanManager| {
        let (span, message) = errors::of_loading(error);
        (spans.get_span(span).1, message)
    };
    let lexer = Lexer::new(&arena, &arena, &names, &mut spans, context, code.as_bytes());
    let tokens = lexer.lex_to_eof(false).map_err(|it| explain(it.into(), &spans))?;
    if let Some(span) = first_too_deep(&tokens) {
        return Err(too_deep(spans.get_span(span).1));
    }
    let starts = Vec::from_iter(tokens.iter().map(|it| spans.get_span(it.span).1));
    let top = Parser::new(&arena, &arena, &names, &mut spans, tokens).parse_root_expr();
    let top = top.map_err(|it| explain(it.into(), &spans))?;
    let mut walk = Walk { spans: &spans, starts, edits: Vec::new(), inner: Vec::new() };
    let mut pending = vec![(&top, 0)];
    while let Some((expr, depth)) = pending.pop() {
        let (known, (start, _)) = (walk.edits.len(), walk.bounds(expr));
        walk.visit(expr);
        let depth = depth + if walk.edits.len() > known { 2 } else { 1 };
        if depth > MAX_NESTING {
            return Err(too_deep(start));
        }
        pending.extend(walk.inner.drain(..).map(|inner| (inner, depth)));
    }
    Ok(apply(code, walk.edits))
}

fn too_deep(at: usize) -> Mistake {
    (at, format!("the code nests more than {MAX_NESTING} levels deep"))
}

/// How deep the parser would go: into each bracket, and into what follows a keyword up to the next
/// comma of a list.
fn first_too_deep(tokens: &[Token<'_, '_>]) -> Option<SpanId> {
    #[derive(Clone, Copy, Default)]
    struct Level {
        outside: usize,
        keywords: usize,
        is_object: bool,
        /// The `local`s whose `;` is still to come. Their commas end nothing.
        open_locals: usize,
    }
    let (mut level, mut outer, mut previous) = (Level::default(), Vec::new(), None);
    for token in tokens {
        let sign = if let TokenKind::Simple(sign) = token.kind { Some(sign) } else { None };
        let starts_member = level.is_object
            && level.open_locals == 0
            && matches!(previous, Some(Sign::LeftBrace | Sign::Comma));
        match sign {
            Some(Sign::LeftBrace | Sign::LeftBracket | Sign::LeftParen) => {
                outer.push(level);
                let (outside, is_object) =
                    (level.outside + level.keywords + 1, sign == Some(Sign::LeftBrace));
                level = Level { outside, is_object, ..Level::default() };
            }
            Some(Sign::RightBrace | Sign::RightBracket | Sign::RightParen) => {
                level = outer.pop().unwrap_or(level);
            }
            Some(Sign::Local | Sign::Assert) if !starts_member => {
                (level.keywords, level.open_locals) = (level.keywords + 1, level.open_locals + 1);
                // What the bindings nest ends with them.
                outer.push(level);
                level = Level { outside: level.outside + level.keywords, keywords: 0, ..level };
            }
            Some(Sign::Semicolon) if level.open_locals > 0 => {
                level = outer.pop().unwrap_or(level);
                level.open_locals = level.open_locals.saturating_sub(1);
            }
            Some(Sign::Comma) => level.keywords = 0,
            Some(Sign::If | Sign::Function | Sign::Error) => level.keywords += 1,
            Some(Sign::Import | Sign::Importstr | Sign::Importbin) => level.keywords += 1,
            _ => {}
        }
        if level.outside + level.keywords > MAX_NESTING {
            return Some(token.span);
        }
        previous = sign;
    }
    None
}

/// At one byte, what ends there goes before an operator, and that before what starts there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Close(&'static str),
    /// In place of an operator's one byte.
    Replace(&'static str),
    /// Calls this function of the prelude.
    Open(&'static str),
}

fn apply(code: &str, edits: Vec<(usize, Change)>) -> String {
    let mut edits = Vec::from_iter((0_isize..).zip(edits));
    // Outer expressions were visited first, and must open first and close last.
    edits.sort_by_key(|&(visit, (at, change))| match change {
        Change::Close(_) => (at, 0, -visit),
        Change::Replace(_) => (at, 1, visit),
        Change::Open(_) => (at, 2, visit),
    });
    let (mut text, mut copied) = (String::with_capacity(code.len()), 0);
    for (_, (at, change)) in edits {
        text += &code[copied..at];
        copied = at + usize::from(matches!(change, Change::Replace(_)));
        match change {
            Change::Close(new) | Change::Replace(new) => text += new,
            Change::Open(function) => text.extend([" ", PRELUDE, ".", function, "("]),
        }
    }
    text + &code[copied..]
}

struct Walk<'p, 'a> {
    spans: &'a SpanManager,
    /// Where each token starts.
    starts: Vec<usize>,
    edits: Vec<(usize, Change)>,
    /// What lies directly in the expression that was last visited.
    inner: Vec<&'a Expr<'p, 'a>>,
}

impl<'p, 'a> Walk<'p, 'a> {
    fn bounds(&self, expr: &Expr<'_, '_>) -> (usize, usize) {
        let (_, start, end) = self.spans.get_span(expr.span);
        (start, end)
    }

    fn wrap(&mut self, expr: &Expr<'_, '_>, function: &'static str, closing: &'static str) {
        let (start, end) = self.bounds(expr);
        self.edits.extend([(start, Change::Open(function)), (end, Change::Close(closing))]);
    }

    fn replace_operator_before(&mut self, operand: &Expr<'_, '_>, new: &'static str) {
        let index = self.starts.partition_point(|it| *it < self.bounds(operand).0);
        self.edits.extend(self.starts[..index].last().map(|at| (*at, Change::Replace(new))));
    }

    /// `a + b + c` becomes `sum(a, [b, c])`, so that a long chain does not nest.
    fn sum(&mut self, whole: &'a Expr<'p, 'a>) {
        let (mut first, mut backwards) = (whole, Vec::new());
        while let ExprKind::Binary(left, BinaryOp::Add, right) = first.kind {
            backwards.push(right);
            first = left;
        }
        let (function, opening, closing) =
            if backwards.len() == 1 { ("add", ",", ")") } else { ("sum", ",[", "])") };
        self.wrap(whole, function, closing);
        for (index, operand) in backwards.iter().rev().enumerate() {
            self.replace_operator_before(operand, if index == 0 { opening } else { "," });
        }
        self.inner.extend(backwards.into_iter().chain([first]));
    }

    fn visit(&mut self, expr: &'a Expr<'p, 'a>) {
        use ExprKind as Kind;
        match &expr.kind {
            Kind::Binary(_, BinaryOp::Add, _) => self.sum(expr),
            Kind::Binary(left, operator, right) => {
                if *operator == BinaryOp::Rem {
                    self.wrap(expr, "mod", ")");
                    self.replace_operator_before(right, ",");
                }
                self.inner.extend([left, right]);
            }
            Kind::Call(callee, arguments, is_tailstrict) => {
                if *is_tailstrict {
                    self.wrap(callee, "counted", ")");
                }
                self.inner.push(callee);
                self.inner
                    .extend(arguments.iter().map(|(Arg::Positional(it) | Arg::Named(_, it))| it));
            }
            Kind::Null | Kind::Bool(_) | Kind::SelfObj | Kind::Dollar | Kind::Ident(_) => {}
            Kind::String(_) | Kind::TextBlock(_) | Kind::Number(_) | Kind::SuperField(..) => {}
            Kind::Import(_) | Kind::ImportStr(_) | Kind::ImportBin(_) => {}
            Kind::Paren(one) | Kind::Field(one, _) | Kind::Unary(_, one) | Kind::Error(one) => {
                self.inner.push(one);
            }
            Kind::SuperIndex(_, one) | Kind::InSuper(one, _) => self.inner.push(one),
            Kind::Index(one, other) => self.inner.extend([one, other]),
            Kind::Array(items) => self.inner.extend(*items),
            Kind::ArrayComp(item, clauses) => {
                self.inner.push(item);
                self.clauses(clauses);
            }
            Kind::Slice(whole, from, to, step) => {
                self.inner.extend([Some(*whole), *from, *to, *step].into_iter().flatten());
            }
            Kind::If(condition, then, otherwise) => {
                self.inner.extend([*condition, *then].into_iter().chain(*otherwise));
            }
            Kind::Local(binds, body) => {
                binds.iter().for_each(|it| self.bind(it));
                self.inner.push(body);
            }
            Kind::Func(params, body) => self.function(params, body),
            Kind::Assert(assert, body) => {
                self.assert(assert);
                self.inner.push(body);
            }
            Kind::Object(inside) => self.object(inside),
            Kind::ObjExt(base, inside, _) => {
                self.inner.push(base);
                self.object(inside);
            }
        }
    }

    fn object(&mut self, inside: &'a ObjInside<'p, 'a>) {
        match inside {
            ObjInside::Members(members) => members.iter().for_each(|it| self.member(it)),
            ObjInside::Comp { locals1, name, body, locals2, comp_spec, .. } => {
                locals1.iter().chain(*locals2).for_each(|it| self.bind(&it.bind));
                self.inner.extend([name, body]);
                self.clauses(comp_spec);
            }
        }
    }

    fn member(&mut self, member: &'a Member<'p, 'a>) {
        match member {
            Member::Local(local) => self.bind(&local.bind),
            Member::Assert(assert) => self.assert(assert),
            Member::Field(field) => {
                if let FieldName::Expr(name, _) = field.name() {
                    self.inner.push(name);
                }
                match field {
                    Field::Value(.., value) => self.inner.push(value),
                    Field::Func(_, params, .., body) => self.function(params, body),
                }
            }
        }
    }

    fn bind(&mut self, bind: &'a Bind<'p, 'a>) {
        self.function(bind.params.map_or(&[], |(params, _)| params), &bind.value);
    }

    fn function(&mut self, params: &'a [Param<'p, 'a>], body: &'a Expr<'p, 'a>) {
        self.inner.extend(params.iter().flat_map(|it| &it.default_value).chain([body]));
    }

    fn assert(&mut self, assert: &'a Assert<'p, 'a>) {
        self.inner.extend(assert.msg.iter().chain([&assert.cond]));
    }

    fn clauses(&mut self, clauses: &'a [CompSpecPart<'p, 'a>]) {
        self.inner.extend(clauses.iter().map(|clause| match clause {
            CompSpecPart::For(it) => &it.inner,
            CompSpecPart::If(it) => &it.cond,
        }));
    }
}
