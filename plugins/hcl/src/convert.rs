//! Converting a value to a type. No message here quotes a value.

use std::collections::BTreeMap;

use crate::{Data, Member, Name, Number, Problem, Result, Type, Unknown, Value, fail};

impl Value {
    /// Converts it, keeping its marks, and filling in the defaults of optional attributes.
    pub fn convert(&self, target: &Type) -> Result<Self> {
        if *target == Type::Any {
            return Ok(self.clone());
        }
        let ty = self.ty();
        if ty == *target {
            return Ok(self.clone());
        }
        let mismatch = || fail(format!("{} is required, not {}", target.noun(), ty.noun()));
        let converted = match (self.data(), target) {
            (Data::Null(_) | Data::Unknown(_), _) if !ty.converts_to(target) => {
                return if ty.keyword() == target.keyword() && !self.is_sensitive() {
                    fail(format!("{target} is required, not {ty}"))
                } else {
                    mismatch()
                };
            }
            (Data::Null(_), _) => Self::null(decided(target, &ty)),
            (Data::Unknown(unknown), _) => {
                let (ty, not_null) = (decided(target, &ty), unknown.not_null);
                Unknown { ty, not_null, prefix: String::new() }.into()
            }
            (Data::Bool(truth), Type::String) => truth.to_string().into(),
            (Data::Number(number), Type::String) => number.to_string().into(),
            (Data::String(text), Type::Number) => match Number::parse(text) {
                Some(number) => number.into(),
                None => return fail("a number is required, and the string does not hold one"),
            },
            (Data::String(text), Type::Bool) => match &**text {
                "true" | "1" => true.into(),
                "false" | "0" => false.into(),
                _ => return fail(r#"a bool is required, and the string is not "true" or "false""#),
            },
            (Data::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                let items = items.iter().zip(&**types).enumerate();
                let items = items.map(|(at, (item, ty))| self.convert_child(&at.into(), item, ty));
                Self::tuple(items.collect::<Result<Vec<_>>>()?)
            }
            (Data::Tuple(_), Type::Tuple(types)) => {
                return fail(format!("a tuple of {} elements is required", types.len()));
            }
            (Data::Set(_), Type::List(_)) if !self.has_known_length() && ty.converts_to(target) => {
                Self::unknown(decided(target, &ty))
            }
            (Data::List(_) | Data::Set(_) | Data::Tuple(_), Type::List(_) | Type::Set(_))
            | (Data::Map(_) | Data::Object(_), Type::Map(_)) => self.to_collection(&ty, target)?,
            (Data::Map(fields) | Data::Object(fields), Type::Object(members)) => {
                self.to_object(fields, members)?
            }
            _ => return mismatch(),
        };
        Ok(converted.sensitive_if(self.is_sensitive()))
    }

    /// Unknown elements of a set may turn out to be the same.
    pub(crate) fn has_known_length(&self) -> bool {
        match self.data() {
            Data::Set(items) => items.len() < 2 || !self.has_unknown(),
            _ => !self.is_unknown(),
        }
    }

    fn convert_child(&self, key: &Self, child: &Self, target: &Type) -> Result<Self> {
        child.convert(target).map_err(|problem| {
            let key = key.clone().sensitive_if(self.is_sensitive());
            let place =
                if matches!(self.data(), Data::Object(_)) { "attribute" } else { "element" };
            match key.is_sensitive() {
                // The message of the child may name its keys, which are part of the secret.
                true => Problem::new(format!("a part of the sensitive value is not {target}")),
                false => Problem::new(format!("{place} {key}: {problem}")),
            }
        })
    }

    fn to_object(
        &self,
        fields: &BTreeMap<Name, Self>,
        members: &BTreeMap<Name, Member>,
    ) -> Result<Self> {
        let mut pairs = Vec::new();
        for (name, member) in members {
            let given = fields.get(name);
            let value = match (given, &member.default) {
                (Some(given), None) => given,
                (Some(given), Some(_)) if !given.is_null() => given,
                (_, Some(default)) => default,
                _ if member.optional => &Self::null(Type::Any),
                _ => return fail(format!("attribute \"{name}\" is required")),
            };
            let value = self.convert_child(&name.clone().into(), value, &member.ty)?;
            pairs.push((name.clone(), value.sensitive_if(given.is_some_and(Self::is_sensitive))));
        }
        Ok(Self::object(pairs))
    }

    fn to_collection(&self, ty: &Type, target: &Type) -> Result<Self> {
        let wanted = target.element().unwrap_or(&Type::Any);
        let (keys, mut values): (Vec<Self>, Vec<Self>) = match self.fields() {
            Some(fields) => fields.iter().map(|(key, it)| (key.clone().into(), it.clone())).unzip(),
            None => self
                .items()
                .into_iter()
                .flatten()
                .enumerate()
                .map(|(at, it)| (at.into(), it.clone()))
                .unzip(),
        };
        let convert_all = |values: &[Self], ty: &Type| -> Result<Vec<Self>> {
            keys.iter().zip(values).map(|(key, it)| self.convert_child(key, it, ty)).collect()
        };
        let mixed =
            || Problem::new(format!("all elements of {} must have the same type", target.noun()));
        values = convert_all(&values, wanted)?;
        let mut element = wanted.plain();
        if values.is_empty() {
            if !ty.converts_to(target) {
                return fail(format!("{target} is required, not {ty}"));
            }
            if let (Type::Any, Some(own)) = (wanted, ty.element()) {
                element = own.clone();
            }
        } else if wanted.has_any() {
            let types: Vec<_> = values.iter().map(Self::ty).collect();
            element = Type::unify(&types).ok_or_else(mixed)?;
            if *wanted == Type::Any && !ty.converts_to(target) {
                return Err(mixed());
            }
            values = convert_all(&values, &element)?;
            // What is still undecided takes the type that the others agree on.
            element = values.iter().map(Self::ty).find(|it| *it != Type::Any).unwrap_or(Type::Any);
            if values.iter().map(Self::ty).any(|it| it != element && it != Type::Any) {
                return Err(mixed());
            }
            values = convert_all(&values, &element)?;
        }
        Ok(match target {
            Type::List(_) => Self::list(element, values),
            Type::Set(_) => Self::set(element, values),
            _ => Self::map(
                element,
                self.fields().into_iter().flat_map(|it| it.keys().cloned()).zip(values),
            ),
        })
    }
}

/// `target`, with each `any` replaced by what `source` has there.
fn decided(target: &Type, source: &Type) -> Type {
    let element = |wanted: &Type| {
        let parts: Vec<_> = source.parts().into_iter().cloned().collect();
        decided(wanted, &Type::unify(&parts).unwrap_or(Type::Any))
    };
    match (target, source) {
        (Type::Any, _) => source.clone(),
        (Type::List(wanted), _) => Type::list(element(wanted)),
        (Type::Set(wanted), _) => Type::set(element(wanted)),
        (Type::Map(wanted), _) => Type::map(element(wanted)),
        (Type::Tuple(wanted), Type::Tuple(own)) => {
            Type::tuple(wanted.iter().zip(&**own).map(|(wanted, own)| decided(wanted, own)))
        }
        (Type::Object(wanted), _) => Type::object(wanted.iter().map(|(name, wanted)| {
            let own = match source {
                Type::Object(own) => own.get(name).map(|it| &it.ty),
                _ => source.element(),
            };
            (name.clone(), decided(&wanted.ty, own.unwrap_or(&Type::Any)))
        })),
        _ => target.plain(),
    }
}
