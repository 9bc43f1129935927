//! The grammar of expressions, from the loosest operator to the tightest.

use super::statements::Parser;
use super::tokens::Token;
use super::{Argument, Expression, FilterCall, Name, Term};
use crate::value::operators::{Arithmetic, Comparison};
use crate::{Result, Value, filters};

/// Trees are dropped by recursion, so even a flat chain such as `a + b + c` has a limit.
const MAX_HEIGHT: usize = 800;

const ARITHMETIC: [(&str, Arithmetic, u8); 8] = [
    ("+", Arithmetic::Add, 1),
    ("-", Arithmetic::Subtract, 1),
    ("~", Arithmetic::Join, 2),
    ("*", Arithmetic::Multiply, 3),
    ("/", Arithmetic::Divide, 3),
    ("//", Arithmetic::FloorDivide, 3),
    ("%", Arithmetic::Remainder, 3),
    ("**", Arithmetic::Power, 4),
];

const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">", Comparison::Greater),
    (">=", Comparison::AtLeast),
    ("in", Comparison::In),
];

fn leaf(line: u32, term: Term) -> Expression {
    Expression { line, term: Box::new(term) }
}

impl Parser<'_> {
    fn node(&mut self, line: u32, term: Term) -> Result<Expression> {
        self.height += 1;
        if self.height > MAX_HEIGHT {
            return Err(self.at.problem(line, "the expression is too long"));
        }
        Ok(leaf(line, term))
    }

    /// Parses a part of the tree, beside those parsed before.
    fn branch(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let _level = self.descend()?;
        let beside = std::mem::take(&mut self.height);
        let parsed = parse(self);
        self.height = self.height.max(beside);
        parsed
    }

    /// An expression, or some with commas between them.
    pub(super) fn tuple(
        &mut self,
        item: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let first = item(self)?;
        if self.at.word(0) != "," {
            return Ok(first);
        }
        let (line, mut items) = (first.line, vec![first]);
        while self.at.skip(",") && !matches!(self.at.word(0), ")" | "]" | "%}" | "}}") {
            items.push(item(self)?);
        }
        self.node(line, Term::Tuple(items))
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.branch(|parser| {
            let mut then = parser.or()?;
            while parser.at.skip("if") {
                let condition = parser.or()?;
                let otherwise = parser.at.skip("else").then(|| parser.expression()).transpose()?;
                then = parser.node(condition.line, Term::Choice { condition, then, otherwise })?;
            }
            Ok(then)
        })
    }

    /// An expression that ends before an `if`.
    pub(super) fn or(&mut self) -> Result<Expression> {
        let mut left = self.and()?;
        while self.at.skip("or") {
            let right = self.branch(Self::and)?;
            left = self.node(left.line, Term::Or(left, right))?;
        }
        Ok(left)
    }

    fn and(&mut self) -> Result<Expression> {
        let mut left = self.not()?;
        while self.at.skip("and") {
            let right = self.branch(Self::not)?;
            left = self.node(left.line, Term::And(left, right))?;
        }
        Ok(left)
    }

    fn not(&mut self) -> Result<Expression> {
        if self.at.skip("not") {
            let operand = self.branch(Self::not)?;
            return self.node(operand.line, Term::Not(operand));
        }
        let (first, mut others) = (self.arithmetic(0)?, Vec::new());
        while let Some(comparison) = self.comparison() {
            others.push((comparison, self.branch(|parser| parser.arithmetic(0))?));
        }
        if others.is_empty() {
            Ok(first)
        } else {
            self.node(first.line, Term::Compare(first, others))
        }
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let found = COMPARISONS.iter().find(|(word, _)| self.at.skip(word)).map(|it| it.1);
        found.or_else(|| self.at.skip_two("not", "in").then_some(Comparison::NotIn))
    }

    /// In Jinja even `**` groups from the left.
    fn arithmetic(&mut self, tighter_than: u8) -> Result<Expression> {
        let operand = self.signed()?;
        let mut left = self.filtered(operand)?;
        while let Some(&(_, operator, tightness)) =
            ARITHMETIC.iter().find(|it| it.2 > tighter_than && self.at.skip(it.0))
        {
            let right = self.branch(|parser| parser.arithmetic(tightness))?;
            left = self.node(left.line, Term::Arithmetic(operator, left, right))?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Result<Expression> {
        let (line, is_negative) = (self.at.line(), self.at.skip("-"));
        if !is_negative && !self.at.skip("+") {
            return self.postfixed();
        }
        let zero = leaf(line, Term::Constant(Value::Int(0)));
        let operator = if is_negative { Arithmetic::Subtract } else { Arithmetic::Add };
        let operand = self.branch(Self::signed)?;
        match *operand.term {
            Term::Constant(Value::Float(number)) if is_negative => {
                Ok(leaf(line, Term::Constant(Value::Float(-number))))
            }
            _ => self.node(line, Term::Arithmetic(operator, zero, operand)),
        }
    }

    fn postfixed(&mut self) -> Result<Expression> {
        let mut subject = self.primary()?;
        loop {
            let line = self.at.line();
            let term = if self.at.skip(".") {
                match self.at.peek() {
                    Token::Constant(Value::Int(_)) => Term::Item(subject, self.primary()?),
                    _ => Term::Attribute(subject, self.at.name()?.into()),
                }
            } else if self.at.skip("[") {
                self.subscript(subject)?
            } else if self.at.word(0) == "(" {
                Term::Call(subject, self.arguments()?)
            } else {
                return Ok(subject);
            };
            subject = self.node(line, term)?;
        }
    }

    fn subscript(&mut self, subject: Expression) -> Result<Term> {
        let start = (self.at.word(0) != ":").then(|| self.tuple(Self::expression)).transpose()?;
        let mut bounds = match start {
            Some(key) if self.at.skip("]") => return Ok(Term::Item(subject, key)),
            start => [start, None, None],
        };
        for bound in &mut bounds[1..] {
            if self.at.skip(":") && !matches!(self.at.word(0), ":" | "]") {
                *bound = Some(self.expression()?);
            }
        }
        self.at.expect("]").map(|()| Term::Slice(subject, bounds))
    }

    fn filtered(&mut self, mut subject: Expression) -> Result<Expression> {
        loop {
            let line = self.at.line();
            let term = if self.at.skip("|") {
                Term::Filter(subject, self.filter_call()?)
            } else if self.at.skip_two("is", "not") {
                Term::Not(leaf(line, self.test(subject)?))
            } else if self.at.skip("is") {
                self.test(subject)?
            } else if self.at.word(0) == "(" {
                Term::Call(subject, self.arguments()?)
            } else {
                return Ok(subject);
            };
            subject = self.node(line, term)?;
        }
    }

    fn dotted_name(&mut self) -> Result<Name> {
        let mut name = self.at.name()?.to_owned();
        while self.at.skip(".") {
            name = format!("{name}.{}", self.at.name()?);
        }
        Ok(name.into())
    }

    pub(super) fn filter_call(&mut self) -> Result<FilterCall> {
        let name = self.dotted_name()?;
        Ok(FilterCall { filter: filters::filter(&name), name, arguments: self.arguments()? })
    }

    fn test(&mut self, subject: Expression) -> Result<Term> {
        let name = self.dotted_name()?;
        let has_bare_argument = match self.at.peek() {
            Token::Constant(_) | Token::Word("[" | "{") => true,
            Token::Word("else" | "or" | "and") => false,
            _ => self.at.is_at_name(),
        };
        let arguments = match has_bare_argument {
            true => vec![Argument::Positional(self.branch(Self::postfixed)?)],
            false => self.arguments()?,
        };
        Ok(Term::Test(subject, name.clone(), filters::test(&name), arguments))
    }

    /// What is in round brackets, if they come next.
    fn arguments(&mut self) -> Result<Vec<Argument>> {
        if !self.at.skip("(") {
            return Ok(Vec::new());
        }
        self.separated(")", |parser| {
            Ok(if parser.at.skip("*") {
                Argument::Items(parser.expression()?)
            } else if parser.at.skip("**") {
                Argument::Entries(parser.expression()?)
            } else if parser.at.word(1) == "=" {
                let name = parser.at.name()?.into();
                parser.at.advance();
                Argument::Named(name, parser.expression()?)
            } else {
                Argument::Positional(parser.expression()?)
            })
        })
    }

    pub(super) fn separated<T>(
        &mut self,
        closing: &str,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.at.skip(closing) {
            items.push(item(self)?);
            if !self.at.skip(",") && self.at.word(0) != closing {
                return Err(self.at.expected(&format!("`,` or `{closing}`")));
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Result<Expression> {
        let line = self.at.line();
        let term = if let Token::Constant(constant) = self.at.peek() {
            self.at.advance();
            let mut adjacent = String::new();
            while let (Value::Str(_), Token::Constant(Value::Str(more))) =
                (constant, self.at.peek())
            {
                adjacent += more;
                self.at.advance();
            }
            let joined = || format!("{constant}{adjacent}").into();
            Term::Constant(if adjacent.is_empty() { constant.clone() } else { joined() })
        } else if self.at.skip_two("(", ")") {
            Term::Tuple(Vec::new())
        } else if self.at.skip("(") {
            let inner = self.tuple(Self::expression)?;
            return self.at.expect(")").map(|()| inner);
        } else if self.at.skip("[") {
            Term::List(self.separated("]", Self::expression)?)
        } else if self.at.skip("{") {
            Term::Dict(self.separated("}", |parser| {
                let key = parser.expression()?;
                parser.at.expect(":")?;
                Ok((key, parser.expression()?))
            })?)
        } else {
            match self.at.name().map_err(|_| self.at.expected("a value"))? {
                "true" | "True" => Term::Constant(true.into()),
                "false" | "False" => Term::Constant(false.into()),
                "none" | "None" => Term::Constant(Value::None),
                name => {
                    self.mentions.varargs |= name == "varargs";
                    self.mentions.kwargs |= name == "kwargs";
                    self.mentions.caller |= name == "caller";
                    Term::Variable(name.into())
                }
            }
        };
        self.node(line, term)
    }
}
