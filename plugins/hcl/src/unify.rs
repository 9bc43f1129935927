//! Which types convert to which, and the one type that several can share.

use std::cmp::Ordering;
use std::mem::discriminant;

use crate::Type;

impl Type {
    /// The type that all of these convert to, if there is one.
    pub fn unify(types: &[Self]) -> Option<Self> {
        unify(types.iter().collect())
    }

    /// Whether a value of this type may convert to `target`.
    pub fn converts_to(&self, target: &Self) -> bool {
        use Type::{Any, Bool, List, Map, Number, Object, Set, String, Tuple};
        match (self, target) {
            _ if self == target => true,
            (Any, _) | (_, Any) | (Bool | Number, String) | (String, Bool | Number) => true,
            (List(from) | Set(from), List(to) | Set(to)) | (Map(from), Map(to)) => {
                from.converts_to(to)
            }
            (Tuple(from), Tuple(to)) => {
                from.len() == to.len()
                    && from.iter().zip(&**to).all(|(from, to)| from.converts_to(to))
            }
            (Object(from), Object(to)) => to.iter().all(|(name, to)| {
                from.get(name).map_or(to.optional, |from| from.ty.converts_to(&to.ty))
            }),
            (Map(from), Object(to)) => {
                to.values().all(|to| to.optional || from.converts_to(&to.ty))
            }
            (Tuple(_), List(to) | Set(to)) | (Object(_), Map(to)) => {
                let parts = self.parts();
                match **to {
                    Any if parts.is_empty() => true,
                    Any => unify(parts.clone()).is_some_and(|shared| {
                        shared != Any
                            || matches!(self, Object(_))
                            || parts.iter().all(|it| **it == Any)
                    }),
                    _ => parts.iter().all(|it| it.converts_to(to)),
                }
            }
            _ => false,
        }
    }
}

fn unify(mut types: Vec<&Type>) -> Option<Type> {
    types.dedup();
    if let [only] = types[..] {
        return Some(only.clone());
    }
    let decided: Vec<&Type> = types.iter().copied().filter(|it| **it != Type::Any).collect();
    let first = *decided.first()?;
    let all = |test: fn(&Type) -> bool| decided.iter().all(|it| test(it));
    if !first.is_primitive() && decided.iter().all(|it| discriminant(*it) == discriminant(first)) {
        return if decided.len() < types.len() { Some(Type::Any) } else { unify_alike(&types) };
    }
    let is_structure = |it: &Type| matches!(it, Type::Tuple(_) | Type::Object(_));
    if all(|it| matches!(it, Type::Map(_) | Type::Object(_)))
        || all(|it| matches!(it, Type::List(_) | Type::Tuple(_)))
    {
        let (structures, mut rest): (Vec<_>, Vec<_>) =
            types.iter().partition(|it| is_structure(it));
        if let Some(collection) = as_collection(&structures) {
            rest.push(&collection);
            if let Some(shared) = unify(rest).filter(|it| *it != Type::Any) {
                return Some(shared);
            }
        }
    } else if types.iter().any(|it| matches!(it, Type::Tuple(_)))
        && types.iter().any(|it| matches!(it, Type::Object(_)))
    {
        return None;
    }
    most_general(&types)
}

/// Unifies types of one kind.
fn unify_alike(types: &[&Type]) -> Option<Type> {
    let first = *types.first()?;
    let same_shape = types.iter().all(|it| match (first, it) {
        (Type::Tuple(first), Type::Tuple(it)) => first.len() == it.len(),
        (Type::Object(first), Type::Object(it)) => first.keys().eq(it.keys()),
        _ => true,
    });
    if !same_shape {
        return as_collection(types);
    }
    let rows: Vec<_> = types.iter().map(|it| it.parts()).collect();
    let columns = (0..rows[0].len()).map(|at| unify(rows.iter().map(|row| row[at]).collect()));
    let mut parts = columns.collect::<Option<Vec<_>>>()?;
    let shared = match first {
        Type::List(_) => Type::list(parts.pop()?),
        Type::Set(_) => Type::set(parts.pop()?),
        Type::Map(_) => Type::map(parts.pop()?),
        Type::Object(members) => Type::object(members.keys().cloned().zip(parts)),
        _ => Type::tuple(parts),
    };
    types.iter().all(|it| it.converts_to(&shared)).then_some(shared)
}

/// Unifies tuples as a list, or objects as a map.
fn as_collection(types: &[&Type]) -> Option<Type> {
    let element = unify(types.iter().flat_map(|it| it.parts()).collect())?;
    let shared = match types.first()? {
        Type::Tuple(_) => Type::list(element),
        _ => Type::map(element),
    };
    types.iter().all(|it| it.converts_to(&shared)).then_some(shared)
}

/// The first of the types, from the most general, that all the others convert to.
fn most_general(types: &[&Type]) -> Option<Type> {
    let mut candidates: Vec<&Type> = Vec::new();
    for ty in types {
        if !candidates.contains(ty) && types.iter().all(|it| it.converts_to(ty)) {
            candidates.push(ty);
        }
    }
    let is_best = |ty: &&&Type| !candidates.iter().any(|other| generality(other, ty).is_gt());
    candidates.iter().find(is_best).map(|it| (*it).clone())
}

fn generality(left: &Type, right: &Type) -> Ordering {
    let rank = |ty: &Type| match ty {
        Type::Any => 0,
        Type::Bool | Type::Number | Type::Set(_) => 1,
        Type::Tuple(_) | Type::Object(_) => 2,
        Type::String | Type::List(_) | Type::Map(_) => 3,
    };
    if discriminant(left) != discriminant(right) {
        return rank(left).cmp(&rank(right));
    }
    let pairs = left.parts().into_iter().zip(right.parts());
    let parts: Vec<_> = pairs.map(|(left, right)| generality(left, right)).collect();
    parts.contains(&Ordering::Greater).cmp(&parts.contains(&Ordering::Less))
}
