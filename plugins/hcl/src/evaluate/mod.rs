//! The evaluator. Rare or large cases are kept out of line, so that recursion takes little stack.

mod loops;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use crate::error::{Outcome, Severity, invalid};
use crate::syntax::{Access, BinaryOperator, Kind};
use crate::{
    Error, Expr, Name, Origin, PathStep, Problem, Result, Scope, Traversal, Type, Value, functions,
    limits, operators,
};

impl Expr {
    /// Its value in a scope.
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value> {
        let run = Run::default();
        Ok(Evaluator { scope: Some(scope), names: Vec::new(), in_template: false, run: &run }
            .value(self)?)
    }

    /// Its value where no name and no function may be used. A JSON string is then plain text.
    pub fn constant(&self) -> Result<Value> {
        let run = Run::default();
        Ok(Evaluator { scope: None, names: Vec::new(), in_template: false, run: &run }
            .value(self)?)
    }
}

/// What one evaluation shares with the templates that it renders.
#[derive(Default)]
pub struct Run {
    steps: Cell<usize>,
    depth: Cell<usize>,
    /// Parsed template files, by path.
    pub templates: RefCell<HashMap<String, Expr>>,
}

impl Run {
    pub fn spend(&self, steps: usize) -> Outcome<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > limits::STEPS {
            return Err(limits::exceeded("the expression", limits::STEPS, "steps"));
        }
        Ok(())
    }

    /// Evaluates a template that sees only these names.
    pub fn render(&self, template: &Expr, names: Vec<(Name, Value)>, scope: &dyn Scope) -> Outcome {
        Evaluator { scope: Some(scope), names, in_template: true, run: self }.value(template)
    }
}

struct Evaluator<'a> {
    /// `None` in a constant.
    scope: Option<&'a dyn Scope>,
    names: Vec<(Name, Value)>,
    in_template: bool,
    run: &'a Run,
}

fn blame(expr: &Expr) -> impl Fn(Problem) -> Error {
    |problem| Error::recoverable(problem).or_at(|| expr.origin())
}

/// Converts a value that must not be null. `what` says what it is for.
fn required(value: &Value, ty: &Type, what: &str, expr: &Expr) -> Outcome {
    if value.is_null() {
        return Err(Error::recoverable(expr.problem(format!("{what} cannot be null"))));
    }
    value
        .convert(ty)
        .map_err(|it| Error::recoverable(expr.problem(format!("{what} is not valid: {it}"))))
}

impl Evaluator<'_> {
    fn value(&mut self, expr: &Expr) -> Outcome {
        let depth = self.run.depth.get();
        let outcome = if depth < limits::EVALUATION_DEPTH {
            self.run.depth.set(depth + 1);
            self.unchecked(expr).and_then(limits::checked)
        } else {
            Err(limits::exceeded("the nesting of templates and expressions", depth, "levels"))
        };
        self.run.depth.set(depth);
        outcome.map_err(|error| error.or_at(|| expr.origin()))
    }

    fn unchecked(&mut self, expr: &Expr) -> Outcome {
        match expr.kind() {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::JsonString(text, _) if self.scope.is_none() => Ok(text.clone()),
            Kind::JsonString(_, template) => self.value(template.as_ref().map_err(Problem::clone)?),
            Kind::Reference(traversal) => self.reference(traversal),
            Kind::BareKey(name) if name.steps.is_empty() => Ok(name.root.clone().into()),
            Kind::BareKey(name) => invalid(format!(
                "the key `{name}` is ambiguous: put a reference in parentheses, and text in quotes"
            )),
            Kind::Parentheses(inner) | Kind::Wrapped(inner) => self.value(inner),
            Kind::Tuple(items) => self.values(items).map(Value::tuple),
            Kind::Object(pairs) => self.object(pairs),
            Kind::Access(base, accesses) => {
                let base = self.value(base)?;
                self.access(base, accesses)
            }
            Kind::Call { name, arguments, expands } => self.call(name, arguments, *expands),
            Kind::Unary(operator, operand) => {
                operators::unary(*operator, &self.value(operand)?).map_err(Error::recoverable)
            }
            Kind::Binary(operator @ (BinaryOperator::And | BinaryOperator::Or), left, right) => {
                self.logic(*operator, left, right)
            }
            Kind::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                operators::binary(*operator, &left, &right).map_err(Error::recoverable)
            }
            Kind::Conditional(test, then, otherwise) => self.conditional(test, then, otherwise),
            Kind::For(each) => self.for_each(each),
            Kind::Template(parts) => self.template(parts),
            Kind::Joined(each) => {
                let parts = self.value(each)?;
                let Some(items) = parts.items() else {
                    return Ok(Value::unknown(Type::String).sensitive_if(parts.is_sensitive()));
                };
                Ok(joined(items)?.sensitive_if(parts.is_sensitive()))
            }
        }
    }

    fn values(&mut self, all: &[Expr]) -> Outcome<Vec<Value>> {
        all.iter().map(|it| self.value(it)).collect()
    }

    /// An evaluation whose result may turn out not to be needed.
    fn attempt(&mut self, expr: &Expr) -> Outcome<Outcome> {
        match self.value(expr) {
            Err(error) if error.severity == Severity::Fatal => Err(error),
            outcome => Ok(outcome),
        }
    }

    #[inline(never)]
    fn reference(&self, traversal: &Traversal) -> Outcome {
        let root = &traversal.root;
        let (value, taken) = match (self.names.iter().rfind(|(name, _)| name == root), self.scope) {
            (Some((_, value)), _) => (value.clone(), 0),
            (None, None) => {
                return invalid(format!("only a constant is allowed here, not `{traversal}`"));
            }
            (None, _) if self.in_template => {
                return invalid(format!("the template is not given `{root}`"));
            }
            (None, Some(scope)) => scope.lookup(traversal)?,
        };
        let mut steps = traversal.steps.iter().skip(taken);
        steps.try_fold(value, |value, step| value.step(step)).map_err(|problem| {
            Error::recoverable(Problem {
                message: format!("in `{traversal}`: {problem}"),
                ..problem
            })
        })
    }

    #[inline(never)]
    fn object(&mut self, pairs: &[(Expr, Expr)]) -> Outcome {
        let (mut fields, mut known, mut sensitive) = (Vec::new(), true, false);
        for (key, value) in pairs {
            let key = required(&self.value(key)?, &Type::String, "a key", key)?;
            let value = self.value(value)?;
            sensitive |= key.is_sensitive();
            known &= !key.is_unknown();
            fields.extend(key.as_str().map(|key| (Name::from(key), value)));
        }
        let object = if known { Value::object(fields) } else { Value::unknown(Type::Any) };
        Ok(object.sensitive_if(sensitive))
    }

    #[inline(never)]
    fn access(&mut self, mut value: Value, accesses: &[Access]) -> Outcome {
        for access in accesses {
            value = match access {
                Access::Step(PathStep::Static(step)) => {
                    value.step(step).map_err(Error::recoverable)?
                }
                Access::Step(PathStep::Computed(key)) => {
                    value.index(&self.value(key)?).map_err(blame(key))?
                }
                Access::Splat(each) => self.splat(&value, each)?.sensitive_if(value.is_sensitive()),
            };
        }
        Ok(value)
    }

    #[inline(never)]
    fn splat(&mut self, source: &Value, each: &[Access]) -> Outcome {
        let ty = source.ty();
        let is_sequence = matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_));
        if source.is_null() {
            return if is_sequence {
                invalid(format!("a splat cannot take a null {}", ty.keyword()))
            } else {
                Ok(Value::tuple([]))
            };
        }
        let items = match (source.items(), &ty) {
            (Some(items), _) => items.to_vec(),
            (None, Type::Tuple(types)) => types.iter().cloned().map(Value::unknown).collect(),
            _ if is_sequence => Vec::new(),
            _ if operators::is_never_null(source) => vec![source.unmarked()],
            _ => return Ok(Value::unknown(Type::Any)),
        };
        self.run.spend(items.len() / 16)?;
        let results =
            items.into_iter().map(|item| self.access(item, each)).collect::<Outcome<Vec<_>>>();
        let results = results
            .map_err(|it| if source.is_sensitive() { it.hidden("the splat failed") } else { it })?;
        let Some(element) = ty.element().filter(|_| is_sequence) else {
            return Ok(Value::tuple(results));
        };
        if !results.is_empty() {
            return Value::tuple(results)
                .convert(&Type::list(Type::Any))
                .map_err(Error::recoverable);
        }
        let sample = self.access(Value::unknown(element.clone()), each);
        Ok(match source.is_unknown() {
            true => Value::unknown(Type::list(sample?.ty())),
            false => Value::list(sample?.ty(), []),
        })
    }

    #[inline(never)]
    fn call(&mut self, name: &str, arguments: &[Expr], expands: bool) -> Outcome {
        let Some(scope) = self.scope else {
            return invalid(format!("only a constant is allowed here, not a call of `{name}`"));
        };
        let name = name.strip_prefix("core::").unwrap_or(name);
        let is_fallible = matches!(name, "try" | "can");
        if is_fallible && !expands {
            return self.fallible(name, arguments);
        }
        let mut values = self.values(arguments)?;
        if expands && let Some(last) = values.pop() {
            if last.is_unknown() && !last.ty().is_primitive() {
                return Ok(Value::unknown(Type::Any).sensitive_if(last.is_sensitive()));
            }
            let Some(items) = last.items() else {
                return invalid("`...` needs a list, a set or a tuple");
            };
            values.extend(items.iter().map(|it| it.clone().sensitive_if(last.is_sensitive())));
        }
        if is_fallible {
            let literals = values.into_iter().map(|it| Expr::literal(it, &Origin::default()));
            return self.fallible(name, &literals.collect::<Vec<_>>());
        }
        functions::find(name)?.call(values, scope, self.run)
    }

    /// `try` and `can`. A value with an unknown in it might yet fail, so it decides nothing.
    #[inline(never)]
    fn fallible(&mut self, name: &str, arguments: &[Expr]) -> Outcome {
        let is_try = name == "try";
        if arguments.is_empty() || !is_try && arguments.len() > 1 {
            return invalid(format!(
                "`{name}` takes {} argument",
                if is_try { "at least one" } else { "one" }
            ));
        }
        let mut causes = Vec::new();
        for argument in arguments {
            match self.value(argument) {
                Ok(value) if value.has_unknown() => {
                    return Ok(Value::unknown(if is_try { Type::Any } else { Type::Bool }));
                }
                Ok(value) => return Ok(if is_try { value } else { true.into() }),
                Err(error) if error.severity == Severity::Recoverable => {
                    causes.push(Problem::from(error).message)
                }
                Err(error) => return Err(error),
            }
        }
        if is_try {
            invalid(format!("no argument of `try` succeeded: {}", causes.join("; ")))
        } else {
            Ok(false.into())
        }
    }

    /// `&&` and `||`
    #[inline(never)]
    fn logic(&mut self, operator: BinaryOperator, left: &Expr, right: &Expr) -> Outcome {
        let sides = [self.attempt(left)?, self.attempt(right)?];
        operators::logic(operator, sides)
    }

    #[inline(never)]
    fn conditional(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Outcome {
        let test = required(&self.value(test)?, &Type::Bool, "the condition", test)?;
        let mut arm = |expr: &Expr, taken: bool| match self.attempt(expr)? {
            Err(_) if test.as_bool() != Some(taken) => Ok(Value::unknown(evident_type(expr))),
            outcome => outcome,
        };
        let arms = [arm(then, true)?, arm(otherwise, false)?];
        choose(&test, &arms)
    }

    #[inline(never)]
    fn template(&mut self, parts: &[Expr]) -> Outcome {
        let text = |part| required(&self.value(part)?, &Type::String, "a part of a template", part);
        joined(&parts.iter().map(text).collect::<Outcome<Vec<_>>>()?)
    }
}

fn joined(parts: &[Value]) -> Outcome {
    limits::check_text(
        parts.iter().filter_map(Value::as_str).fold(0, |sum, it| it.len().saturating_add(sum)),
    )?;
    let text: String = parts.iter().map_while(Value::as_str).collect();
    let value = if parts.iter().any(Value::is_unknown) {
        operators::unknown_after(&text)
    } else {
        text.into()
    };
    Ok(value.sensitive_if(parts.iter().any(Value::is_sensitive)))
}

/// The type of an expression that failed, which still counts in a conditional.
fn evident_type(expr: &Expr) -> Type {
    match expr.kind() {
        Kind::Template(_) => Type::String,
        Kind::Unary(operator, _) => operators::unary_type(*operator),
        Kind::Binary(operator, ..) => operators::binary_type(*operator),
        Kind::Parentheses(inner) => evident_type(inner),
        _ => Type::Any,
    }
}

#[inline(never)]
fn choose(test: &Value, arms: &[Value; 2]) -> Outcome {
    let types = arms.each_ref().map(Value::ty);
    let shared = match types.iter().position(|it| *it == Type::Any) {
        Some(at) if arms[at].is_null() => Some(types[1 - at].clone()),
        Some(_) => Some(Type::Any),
        None => Type::unify(&types),
    };
    let Some(shared) = shared else {
        let show = |arm: &Value| match arm.ty().to_string() {
            text if text.len() > 200 || arm.has_sensitive() => arm.ty().noun(),
            text => text,
        };
        return invalid(format!(
            "the two results have no type in common: {} and {}",
            show(&arms[0]),
            show(&arms[1])
        ));
    };
    let value = match test.as_bool() {
        Some(truth) => arms[usize::from(!truth)].convert(&shared).map_err(Error::recoverable)?,
        None if arms[0].as_number().is_some() && arms[0] == arms[1] => arms[0].clone(),
        None if arms.iter().all(Value::is_null) => Value::null(shared),
        None if arms.iter().all(operators::is_never_null) => Value::unknown_not_null(shared),
        None => Value::unknown(shared),
    };
    Ok(value.sensitive_if(test.is_sensitive() || arms.iter().any(Value::is_sensitive)))
}
