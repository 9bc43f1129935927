//! Joins a plugin's traits to the WIT exports. Only the `export_…!` macros use it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Once;

use saltern_protocol::beacon::{Step, StepRequest};
use saltern_protocol::functions::Returned;
use saltern_protocol::generator::{Expansion, Resolved};
use saltern_protocol::manifest::matches;
use saltern_protocol::policy::LoadRequest;
use saltern_protocol::state::{
    Applied, Conclusion, Description, Observation, Plan, Request, Survey, SurveyRequest,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::beacon::exports::saltern::plugin::beacon::Guest as BeaconGuest;
use crate::bindings::filter::exports::saltern::plugin::filter::Guest as FilterGuest;
use crate::bindings::functions::exports::saltern::plugin::functions::Guest as FunctionsGuest;
use crate::bindings::generator::exports::saltern::plugin::generator::Guest as GeneratorGuest;
use crate::bindings::policy::exports::saltern::plugin::policy::Guest as PolicyGuest;
use crate::bindings::saltern::plugin::types::Failure;
use crate::bindings::state::exports::saltern::plugin::state::Guest as StateGuest;
use crate::bindings::to_failure;
use crate::{
    Beacon, Filter, Function, Generator, Level, Module, Policy, Problem, Result, Source, Stored,
    beacon, function, state,
};

/// Exports the state role for these kinds, and puts their schemas in the manifest.
#[macro_export]
macro_rules! export_plugin {
    ($($kind:ty),+ $(,)?) => {
        const _: () = {
            // Nothing is exported in a native build, where the whole plugin would count as unused.
            #[allow(dead_code)]
            fn in_use(_: Kinds, _: ($($kind,)+)) {}
            struct Kinds;
            impl $crate::export::Kinds for Kinds {
                const ALL: &'static [$crate::export::Calls] =
                    &[$($crate::export::Calls::of::<$kind>()),+];
            }
            #[cfg(target_arch = "wasm32")]
            #[allow(unsafe_code)]
            const _: () = {
                const ENTRIES: $crate::Rope =
                    $crate::Rope::List(&[$(<$kind as $crate::Kind>::MANIFEST),+]);
                #[unsafe(link_section = "saltern:kinds")]
                #[used]
                static KINDS: [u8; ENTRIES.size()] = ENTRIES.to_array();
                type Role = $crate::export::Role<Kinds>;
                $crate::bindings::state::export_state_role!(Role with_types_in $crate::bindings::state);
            };
        };
    };
}

/// Exports the functions role, and puts these functions' schemas in the manifest.
#[macro_export]
macro_rules! export_functions {
    ($($function:ty),+ $(,)?) => {
        const _: () = {
            // As in `export_plugin!`.
            #[allow(dead_code)]
            fn in_use(_: Functions, _: ($($function,)+)) {}
            struct Functions;
            impl $crate::export::Functions for Functions {
                const ALL: &'static [$crate::export::Callee] =
                    &[$($crate::export::Callee::of::<$function>()),+];
            }
            #[cfg(target_arch = "wasm32")]
            #[allow(unsafe_code)]
            const _: () = {
                const ENTRIES: $crate::Rope =
                    $crate::Rope::List(&[$(<$function as $crate::Signature>::MANIFEST),+]);
                #[unsafe(link_section = "saltern:functions")]
                #[used]
                static FUNCTIONS: [u8; ENTRIES.size()] = ENTRIES.to_array();
                type Role = $crate::export::Role<Functions>;
                $crate::bindings::functions::export_functions_role!(Role with_types_in $crate::bindings::functions);
            };
        };
    };
}

/// Exports the beacon role for these [`Beacon`]s.
#[macro_export]
macro_rules! export_beacons {
    ($($beacon:ty),+ $(,)?) => {
        const _: () = {
            // As in `export_plugin!`.
            #[allow(dead_code)]
            fn in_use(_: Beacons, _: ($($beacon,)+)) {}
            struct Beacons;
            impl $crate::export::Beacons for Beacons {
                const ALL: &'static [$crate::export::Stepper] =
                    &[$($crate::export::Stepper::of::<$beacon>()),+];
            }
            #[cfg(target_arch = "wasm32")]
            #[allow(unsafe_code)]
            const _: () = {
                const ENTRIES: $crate::Rope =
                    $crate::Rope::List(&[$(<$beacon as $crate::Settings>::MANIFEST),+]);
                #[unsafe(link_section = "saltern:beacons")]
                #[used]
                static BEACONS: [u8; ENTRIES.size()] = ENTRIES.to_array();
                type Role = $crate::export::Role<Beacons>;
                $crate::bindings::beacon::export_beacon_role!(Role with_types_in $crate::bindings::beacon);
            };
        };
    };
}

/// Exports the generator role.
#[macro_export]
macro_rules! export_generator {
    ($generator:ty) => {
        $crate::export_session!($generator, generator, export_generator_role);
    };
}

/// Exports the filter role.
#[macro_export]
macro_rules! export_filter {
    ($filter:ty) => {
        $crate::export_session!($filter, filter, export_filter_role);
    };
}

/// Exports the policy role.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        $crate::export_session!($policy, policy, export_policy_role);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_session {
    ($state:ty, $role:ident, $export:ident) => {
        const _: () = {
            // As in `export_plugin!`.
            #[allow(dead_code)]
            fn in_use(_: OneSession, _: $state) {}
            struct OneSession;
            impl $crate::export::Session for OneSession {
                type State = $state;
                fn slot() -> &'static $crate::export::Slot<$state> {
                    ::std::thread_local!(static STATE: ::std::cell::RefCell<$state> = Default::default());
                    &STATE
                }
            }
            #[cfg(target_arch = "wasm32")]
            #[allow(unsafe_code)]
            const _: () = {
                type Role = $crate::export::Role<OneSession>;
                $crate::bindings::$role::$export!(Role with_types_in $crate::bindings::$role);
            };
        };
    };
}

pub struct Role<T>(PhantomData<T>);

pub type Slot<T> = std::thread::LocalKey<RefCell<T>>;

pub trait Session {
    type State: 'static;
    fn slot() -> &'static Slot<Self::State>;
}

pub trait Kinds {
    const ALL: &'static [Calls];
}

pub trait Functions {
    const ALL: &'static [Callee];
}

/// One function's entry point.
pub struct Callee {
    names: &'static [&'static str],
    call: fn(Request<'static>) -> Result<Returned>,
}

impl Callee {
    pub const fn of<T: Function>() -> Self {
        Self { names: T::NAMES, call: function::answer::<T> }
    }
}

/// The beacons of one plugin.
pub trait Beacons {
    /// Each of them.
    const ALL: &'static [Stepper];
}

/// One beacon, with its type erased.
pub struct Stepper {
    name: &'static str,
    step: fn(StepRequest) -> Result<Step>,
}

impl Stepper {
    /// The entry for `T`.
    pub const fn of<T: Beacon>() -> Self {
        Self { name: T::BEACON, step: beacon::step::<T> }
    }
}

/// One kind's entry points.
pub struct Calls {
    kind: &'static str,
    describe: fn(Request<'static>) -> Result<Description>,
    survey: fn(SurveyRequest<'static>) -> Result<Survey>,
    plan: fn(Request<'static>) -> Result<Plan>,
    apply: fn(Request<'static>) -> Result<Applied>,
    delete: fn(Request<'static>) -> Result<Applied>,
    observe: fn(Request<'static>) -> Result<Observation>,
    conclude: fn(Conclusion<'static>) -> Result<Applied>,
}

impl Calls {
    pub const fn of<T: Module>() -> Self {
        Self {
            kind: T::NAME,
            describe: state::describe::<T>,
            survey: state::survey::<T>,
            plan: state::plan::<T>,
            apply: |request| state::change(request, T::apply),
            delete: |request| state::change(request, T::delete),
            observe: state::observe::<T>,
            conclude: state::conclude::<T>,
        }
    }

    fn find<K: Kinds>(kind: &str) -> Result<&'static Self> {
        let claims = K::ALL.iter().filter(|calls| matches(calls.kind, kind));
        let most_exact = claims.max_by_key(|calls| (calls.kind == kind, calls.kind.len()));
        most_exact.ok_or_else(|| Problem::new(format!("the plugin has no kind `{kind}`")))
    }
}

fn handle<Q: DeserializeOwned, A>(
    request: &str,
    call: impl FnOnce(Q) -> Result<A>,
) -> Result<A, Failure> {
    // A panic becomes a trap, which has no message of its own.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| std::panic::set_hook(Box::new(|p| crate::log(Level::Warn, p.to_string()))));
    serde_json::from_str(request).map_err(Problem::from).and_then(call).map_err(to_failure)
}

fn answer<Q: DeserializeOwned, A: Serialize>(
    request: &str,
    call: impl FnOnce(Q) -> Result<A>,
) -> Result<String, Failure> {
    handle(request, |request| Ok(serde_json::to_string(&call(request)?)?))
}

impl<K: Kinds> StateGuest for Role<K> {
    fn describe(request: String) -> Result<String, Failure> {
        answer(&request, |it: Request<'_>| (Calls::find::<K>(&it.kind)?.describe)(it))
    }

    fn survey(request: String) -> Result<String, Failure> {
        answer(&request, |it: SurveyRequest<'_>| match it.resources.first() {
            Some(first) => (Calls::find::<K>(&first.kind)?.survey)(it),
            None => Ok(Survey::default()),
        })
    }

    fn plan(request: String) -> Result<String, Failure> {
        answer(&request, |it: Request<'_>| (Calls::find::<K>(&it.kind)?.plan)(it))
    }

    fn apply(request: String) -> Result<String, Failure> {
        answer(&request, |it: Request<'_>| (Calls::find::<K>(&it.kind)?.apply)(it))
    }

    fn delete(request: String) -> Result<String, Failure> {
        answer(&request, |it: Request<'_>| (Calls::find::<K>(&it.kind)?.delete)(it))
    }

    fn observe(request: String) -> Result<String, Failure> {
        answer(&request, |it: Request<'_>| (Calls::find::<K>(&it.kind)?.observe)(it))
    }

    fn conclude(request: String) -> Result<String, Failure> {
        answer(&request, |it: Conclusion<'_>| (Calls::find::<K>(&it.changed.kind)?.conclude)(it))
    }
}

impl<F: Functions> FunctionsGuest for Role<F> {
    fn call(request: String) -> Result<String, Failure> {
        answer(&request, |request: Request<'_>| {
            match F::ALL.iter().find(|callee| callee.names.contains(&&*request.kind)) {
                Some(callee) => (callee.call)(request),
                None => Err(Problem::new(format!("the plugin has no function `{}`", request.kind))),
            }
        })
    }
}

impl<B: Beacons> BeaconGuest for Role<B> {
    fn step(request: String) -> Result<String, Failure> {
        answer(&request, |request: StepRequest| {
            match B::ALL.iter().find(|stepper| stepper.name == request.beacon) {
                Some(stepper) => (stepper.step)(request),
                None => Err(Problem::new(format!("the plugin has no beacon `{}`", request.beacon))),
            }
        })
    }
}

impl<S: Session<State: Generator>> GeneratorGuest for Role<S> {
    fn stack_name(request: String) -> Result<Option<String>, Failure> {
        handle(&request, |request| S::State::stack_name(&Source(request)))
    }

    fn expand(request: String) -> Result<String, Failure> {
        answer(&request, |request| {
            let expansion = S::slot().with_borrow_mut(|it| it.expand(&Source(request)));
            // As one of the answer's problems, an error keeps its origin.
            let failed = |problem| Expansion { problems: vec![problem], ..Expansion::default() };
            Ok(expansion.unwrap_or_else(failed))
        })
    }

    fn resolve(request: String) -> Result<String, Failure> {
        answer(&request, |request| {
            let resolved = S::slot().with_borrow_mut(|it| it.resolve(&request));
            Ok(resolved.unwrap_or_else(|it| Resolved { problem: Some(it), ..Resolved::default() }))
        })
    }

    fn locate(id: String, field: String) -> Option<String> {
        serde_json::to_string(&S::slot().with_borrow(|it| it.locate(&id, &field))?).ok()
    }

    fn reply(account: String) -> Result<String, Failure> {
        answer(&account, |account| S::slot().with_borrow_mut(|it| it.reply(account)))
    }
}

impl<S: Session<State: Filter>> FilterGuest for Role<S> {
    fn rewrite(request: String, stored: Vec<u8>) -> Result<Vec<u8>, Failure> {
        handle(&request, |file| S::slot().with_borrow_mut(|it| it.rewrite(&Stored(file), stored)))
    }
}

impl<S: Session<State: Policy>> PolicyGuest for Role<S> {
    fn load(request: String) -> Result<String, Failure> {
        answer(&request, |load: LoadRequest| S::slot().with_borrow_mut(|it| it.load(&load.files)))
    }

    fn check(request: String) -> Result<String, Failure> {
        answer(&request, |check| S::slot().with_borrow_mut(|it| crate::policy::check(it, &check)))
    }
}
