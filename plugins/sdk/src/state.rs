//! The state role.

use saltern_protocol::pointer;
use saltern_protocol::state::{
    Applied, Change, Description, Plan, Request, Survey, SurveyRequest, Verdict,
};

use crate::{Kind, Reader, Result, Value, Writer};

/// A kind of resource whose plan is the difference between its spec and what `read` finds.
pub trait State: Kind {
    /// The real thing, in the form of a spec; `None` if there is none.
    fn read(&self, host: &Reader) -> Result<Option<Self>>;

    /// Creates the real thing, or makes it match.
    fn apply(&self, host: &Writer) -> Result<()>;

    /// Removes the real thing. One that is already gone is a success.
    fn delete(&self, host: &Writer) -> Result<()>;

    /// Checks the spec before anything changes, and names the real thing. A kind whose spec has
    /// no path to write should give an identity.
    fn describe(&self) -> Result<Description> {
        Ok(Description::default())
    }

    /// With `#[spec(survey)]`: one look at many resources. Each value, in the order of `specs`,
    /// reaches that resource's `read` as [`Reader::hint`].
    fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
        let _ = (specs, host);
        Ok(Vec::new())
    }
}

/// A kind of resource that writes its own plan. The other methods are those of [`State`].
pub trait Module: Kind {
    /// Compares the real thing with the spec.
    fn plan(&self, host: &Reader) -> Result<Plan>;

    /// See [`State::apply`].
    fn apply(&self, host: &Writer) -> Result<()>;

    /// See [`State::delete`].
    fn delete(&self, host: &Writer) -> Result<()>;

    /// See [`State::describe`].
    fn describe(&self) -> Result<Description> {
        Ok(Description::default())
    }

    /// See [`State::survey`].
    fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
        let _ = (specs, host);
        Ok(Vec::new())
    }
}

impl<T: State> Module for T {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        let found = self.read(host)?.map(|found| found.to_json());
        let mut changes = Vec::new();
        // A field that the spec leaves out is not managed, so it is not compared.
        for (name, wanted) in crate::field::members(self.to_json())? {
            let there = found.as_ref().and_then(|found| found.get(&name));
            if there != Some(&wanted) {
                let replaces = found.is_some() && T::REPLACING.contains(&name.as_str());
                let change = Change::new(&pointer::child("", &name), there.cloned(), wanted);
                changes.push(Change { replaces, ..change });
            }
        }
        Ok(match found {
            Some(_) => Plan::from_changes(changes),
            None => Plan { changes, ..Plan::new(Verdict::Create) },
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        State::apply(self, host)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        State::delete(self, host)
    }

    fn describe(&self) -> Result<Description> {
        State::describe(self)
    }

    fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
        State::survey(specs, host)
    }
}

fn take_spec<T: Module>(request: &mut Request<'static>) -> Result<T> {
    T::from_json(std::mem::take(&mut request.spec).into_owned())
}

pub fn describe<T: Module>(mut request: Request<'static>) -> Result<Description> {
    take_spec::<T>(&mut request)?.describe()
}

pub fn survey<T: Module>(mut request: SurveyRequest<'static>) -> Result<Survey> {
    let specs = request.resources.iter_mut().map(take_spec).collect::<Result<Vec<T>>>()?;
    let hints = T::survey(&specs, &Reader::new(Request::default()))?;
    let ids = request.resources.into_iter().map(|resource| resource.id.into_owned());
    Ok(Survey { hints: ids.zip(hints).collect() })
}

pub fn plan<T: Module>(mut request: Request<'static>) -> Result<Plan> {
    let spec: T = take_spec(&mut request)?;
    let host = Reader::new(request);
    let mut plan = spec.plan(&host)?;
    let seen = host.finish();
    plan.notes.extend(seen.notes);
    plan.outputs.extend(seen.outputs);
    plan.private.extend(seen.private);
    Ok(plan)
}

/// Runs `Module::apply` or `Module::delete`.
pub fn change<T: Module>(
    mut request: Request<'static>,
    act: fn(&T, &Writer) -> Result<()>,
) -> Result<Applied> {
    let spec: T = take_spec(&mut request)?;
    let host = Writer(Reader::new(request));
    act(&spec, &host)?;
    Ok(host.0.finish())
}
