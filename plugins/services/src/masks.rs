//! `service.masked` and `service.unmasked`.

use saltern_local::nothing_to_delete;
use saltern_local::program::Program;
use saltern_sdk::protocol::state::{Change, Description, Plan};
use saltern_sdk::{Module, Reader, Result, Spec, Writer};

use crate::init::Service;

macro_rules! masks {
    ($($(#[$doc:meta])* $kind:ident = $name:literal, $verb:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Spec)]
        #[spec(kind = $name, traceless)]
        pub struct $kind {
            /// The unit.
            name: String,
            /// The mask that lasts until the next boot.
            #[spec(default)]
            runtime: bool,
        }

        impl Module for $kind {
            fn describe(&self, _: &Reader) -> Result<Description> {
                Service::check(&self.name, None).map(|()| Description::default())
            }

            fn plan(&self, host: &Reader) -> Result<Plan> {
                let (old, new) = (is_masked(host, &self.name, self.runtime)?, $verb == "mask");
                let change = (old != new).then(|| Change::new("/masked", old, new));
                Ok(Plan::from_changes(Vec::from_iter(change)))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                let systemctl = Program::new(&["systemctl", $verb, &self.name]);
                systemctl.with_if(self.runtime, &["--runtime"]).run(host).map(drop)
            }

            nothing_to_delete!();
        }
    )*};
}

masks! {
    /// A unit of systemd that nothing can start. One that runs is not stopped.
    Masked = "service.masked", "mask";
    /// A unit of systemd that is not masked.
    Unmasked = "service.unmasked", "unmask";
}

fn is_masked(host: &Reader, name: &str, until_boot: bool) -> Result<bool> {
    let said = Program::new(&["systemctl", "is-enabled", name]).outcome(host)?.stdout;
    Ok(said.trim() == if until_boot { "masked-runtime" } else { "masked" })
}
