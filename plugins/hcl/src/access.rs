//! Looking inside a value. What comes out inherits the marks of what it was in.

use crate::{Data, Name, Problem, Result, Step, Type, Value, fail};

impl Value {
    /// `value.name` or `value[key]`
    pub fn step(&self, step: &Step) -> Result<Self> {
        match step {
            Step::Attribute(name) => self.attribute(name),
            Step::Index(key) => self.index(key),
        }
    }

    /// `value.name`
    pub fn attribute(&self, name: &str) -> Result<Self> {
        let found = match self.data() {
            Data::Null(_) => return fail(format!("a null value has no attribute `{name}`")),
            Data::Map(fields) | Data::Object(fields) => fields.get(name).cloned(),
            _ => match self.ty() {
                Type::Any => Some(Self::unknown(Type::Any)),
                Type::Map(element) => Some(Self::unknown((*element).clone())),
                Type::Object(members) => members.get(name).map(|it| Self::unknown(it.ty.clone())),
                other => {
                    let problem =
                        Problem::new(format!("{} has no attribute `{name}`", other.noun()));
                    return Err(match other {
                        Type::List(_) | Type::Tuple(_) => problem.hint(format!(
                            "take one element with `[0].{name}`, or all of them with `[*].{name}`"
                        )),
                        _ => problem,
                    });
                }
            },
        };
        let found = found.ok_or_else(|| self.missing(&name.into()))?;
        Ok(found.sensitive_if(self.is_sensitive()))
    }

    fn missing(&self, key: &Self) -> Problem {
        let problem =
            Problem::new(match (self.data(), key.as_str().filter(|_| !key.is_sensitive())) {
                (Data::Map(_), _) | (_, None) => {
                    format!("the {} has no key {key}", self.ty().keyword())
                }
                (_, Some(name)) => format!("the object has no attribute `{name}`"),
            });
        match (self.fields(), key.as_str()) {
            (Some(fields), Some(name))
                if fields.len() <= 100 && !self.is_sensitive() && !key.is_sensitive() =>
            {
                problem.suggest(name, fields.keys().map(|it| &**it))
            }
            _ => problem,
        }
    }

    /// `value[key]`
    pub fn index(&self, key: &Self) -> Result<Self> {
        if self.is_null() {
            return fail("a null value cannot be indexed");
        }
        if key.is_null() {
            return fail("an index cannot be null");
        }
        let ty = self.ty();
        let key_as = |wanted: Type| {
            let message = || format!("the index of {} must be {}", ty.noun(), wanted.noun());
            key.convert(&wanted).map_err(|_| Problem::new(message()))
        };
        let unknown = || Self::unknown(ty.element().cloned().unwrap_or(Type::Any));
        let found = match &ty {
            _ if ty == Type::Any || key.ty() == Type::Any => Self::unknown(Type::Any),
            Type::List(_) | Type::Tuple(_) => {
                let key = key_as(Type::Number)?;
                let at = key.as_i64().and_then(|it| usize::try_from(it).ok());
                let found = match (self.items(), &ty) {
                    _ if key.is_unknown() => Some(unknown()),
                    (Some(items), _) => at.and_then(|at| items.get(at).cloned()),
                    (_, Type::Tuple(all)) => {
                        at.and_then(|at| all.get(at).cloned().map(Self::unknown))
                    }
                    _ => Some(unknown()),
                };
                let message = || format!("the {} has no element at index {key}", ty.keyword());
                found.ok_or_else(|| Problem::new(message()))?
            }
            Type::Map(_) | Type::Object(_) => {
                let key = key_as(Type::String)?;
                match key.as_str() {
                    Some(name) if key.is_sensitive() => {
                        self.attribute(name).map_err(|_| self.missing(&key))?
                    }
                    Some(name) => self.attribute(name)?,
                    None => unknown(),
                }
            }
            Type::Set(_) => {
                let problem = Problem::new("a set has no order, so it cannot be indexed");
                return Err(problem.hint("convert it with `tolist`, or go through it with `for`"));
            }
            _ => return fail(format!("{} cannot be indexed", ty.noun())),
        };
        // As in Terraform, a secret key does not mark the attribute of an object.
        let key_marks = key.is_sensitive() && !matches!(ty, Type::Object(_));
        Ok(found.sensitive_if(self.is_sensitive() || key_marks))
    }

    /// The keys and values of a known collection, as `for` sees them.
    pub fn entries(&self) -> Option<Vec<(Self, Self)>> {
        let pair = |key: Self, value: &Self| {
            (key.sensitive_if(self.is_sensitive()), value.clone().sensitive_if(self.is_sensitive()))
        };
        Some(match self.data() {
            Data::Set(items) => items.iter().map(|it| pair(it.clone(), it)).collect(),
            Data::List(items) | Data::Tuple(items) => {
                items.iter().enumerate().map(|(at, it)| pair(at.into(), it)).collect()
            }
            _ => self.fields()?.iter().map(|(key, it)| pair(Name::clone(key).into(), it)).collect(),
        })
    }

    /// Changes the node at a JSON pointer, if there is one. The change must keep its type.
    #[must_use]
    pub fn replaced_at(&self, pointer: &str, change: &dyn Fn(&Self) -> Self) -> Self {
        let Some(pointer) = pointer.strip_prefix('/') else { return change(self) };
        let (first, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
        let first = first.replace("~1", "/").replace("~0", "~");
        self.with_children(&mut |key, child| {
            if key == first { child.replaced_at(rest, change) } else { child.clone() }
        })
    }

    /// Marks the node at a JSON pointer as sensitive, if there is one.
    #[must_use]
    pub fn sensitive_at(&self, pointer: &str) -> Self {
        self.replaced_at(pointer, &|it| it.clone().sensitive())
    }

    /// Makes the node at a JSON pointer unknown, if there is one.
    #[must_use]
    pub fn unknown_at(&self, pointer: &str) -> Self {
        self.replaced_at(pointer, &|it| Self::unknown(it.ty()).sensitive_if(it.has_sensitive()))
    }
}
