//! The state role.

use saltern_protocol::state::{
    Applied, Change, Conclusion, Description, Observation, Plan, Request, Survey, SurveyRequest,
    Verdict,
};
use saltern_protocol::{Object, pointer};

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

/// A kind of resource that writes its own plan, and can use all of the protocol.
pub trait Module: Kind {
    /// Whether the hints of `survey` hold even after a change to what a resource depends on.
    const LASTING_HINTS: bool = false;

    /// Compares the real thing with the spec.
    fn plan(&self, host: &Reader) -> Result<Plan>;

    /// See [`State::apply`].
    fn apply(&self, host: &Writer) -> Result<()>;

    /// See [`State::delete`].
    fn delete(&self, host: &Writer) -> Result<()>;

    /// See [`State::describe`]. `host` tells of the request, and grants nothing.
    fn describe(&self, host: &Reader) -> Result<Description> {
        let _ = host;
        Ok(Description::default())
    }

    /// See [`State::survey`].
    fn survey(specs: &[Self], host: &Reader) -> Result<Vec<Value>> {
        let _ = (specs, host);
        Ok(Vec::new())
    }

    /// With `#[spec(observe)]`: whether the real thing is ready, and its columns for `saltern get`.
    fn observe(&self, host: &Reader) -> Result<Observation> {
        let _ = host;
        Ok(Observation::default())
    }

    /// With `#[spec(conclude)]`: called once for each connection over which a run has changed
    /// something. `members` is what each resource that is now on record there has remembered.
    fn conclude(members: &[Object], host: &Writer) -> Result<()> {
        let _ = (members, host);
        Ok(())
    }
}

impl<T: State> Module for T {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        let found = self.read(host)?.map(|found| found.to_json());
        let mut changes = Vec::new();
        // A field that the spec leaves out is not managed, so it is not compared.
        for (name, wanted) in crate::field::members(self.to_json())? {
            let there = found.as_ref().and_then(|found| found.get(&name));
            let is_ignored =
                found.is_some() && pointer::covered(host.ignored(), &pointer::child("", &name));
            if there != Some(&wanted) && !is_ignored {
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

    fn describe(&self, _: &Reader) -> Result<Description> {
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
    take_spec::<T>(&mut request)?.describe(&Reader::new(request))
}

pub fn observe<T: Module>(mut request: Request<'static>) -> Result<Observation> {
    take_spec::<T>(&mut request)?.observe(&Reader::new(request))
}

pub fn conclude<T: Module>(request: Conclusion<'static>) -> Result<Applied> {
    let members = Vec::from_iter(request.members.into_iter().map(std::borrow::Cow::into_owned));
    let host = Writer(Reader::new(request.changed));
    T::conclude(&members, &host)?;
    Ok(host.0.finish())
}

pub fn survey<T: Module>(mut request: SurveyRequest<'static>) -> Result<Survey> {
    let specs = request.resources.iter_mut().map(take_spec).collect::<Result<Vec<T>>>()?;
    let Request { connection, run, .. } = request.resources.first().cloned().unwrap_or_default();
    let hints = T::survey(&specs, &Reader::new(Request { connection, run, ..Request::default() }))?;
    let ids = request.resources.into_iter().map(|resource| resource.id.into_owned());
    Ok(Survey { hints: ids.zip(hints).collect(), lasting: T::LASTING_HINTS })
}

pub fn plan<T: Module>(mut request: Request<'static>) -> Result<Plan> {
    let spec: T = take_spec(&mut request)?;
    let host = Reader::new(request);
    let mut plan = spec.plan(&host)?;
    let seen = host.finish();
    plan.notes.extend(seen.notes);
    plan.outputs.extend(seen.outputs);
    plan.private.extend(seen.private);
    plan.exports.extend(seen.exports);
    plan.offer = plan.offer.or(seen.offer);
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
