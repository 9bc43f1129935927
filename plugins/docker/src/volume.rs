//! `docker_volume.*`.

use saltern_local::nothing_to_delete;
use saltern_sdk::Module;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};

use crate::engine::{Sort, once_up, send};
use crate::settings::contains;
use crate::spelling::{options, within};

/// A volume.
#[derive(Spec)]
#[spec(kind = "docker_volume.present")]
pub struct Present {
    /// Its name.
    name: String,
    /// Its driver. Default: `local`.
    driver: Option<String>,
    /// The driver's options, as a mapping or as `KEY=VALUE` items. They count when it is made.
    #[spec(sensitive)]
    driver_opts: Option<Value>,
    /// Replace one that has another driver, which loses its data.
    #[spec(default)]
    force: bool,
}

/// A volume that does not exist.
#[derive(Spec)]
#[spec(kind = "docker_volume.absent", traceless)]
pub struct Absent {
    /// Its name.
    name: String,
    /// Has no effect, as in Salt.
    driver: Option<String>,
}

impl Present {
    fn options(&self) -> Result<Value> {
        let read = self.driver_opts.as_ref().map_or(Ok(json!({})), options);
        read.map_err(|it| within("driver_opts", it).field("/driver_opts"))
    }

    fn plan_for(&self, host: &Reader, found: &Value) -> Result<Plan> {
        host.output("mountpoint", found["Mountpoint"].clone());
        if !contains(&found["Options"], &self.options()?) {
            host.note("it was made with other `driver_opts`, and keeps them");
        }
        let Some(driver) = self.driver.as_deref().filter(|it| found["Driver"] != **it) else {
            return Ok(Plan::new(Verdict::Unchanged));
        };
        if !self.force {
            return Err(Problem::new(format!("the volume has the driver {}", found["Driver"]))
                .field("/driver")
                .hint("to replace it and lose its data, set `force`"));
        }
        let change = Change::new("/driver", found["Driver"].clone(), driver);
        Ok(Plan::from_changes(vec![Change { replaces: true, ..change }]))
    }
}

impl Module for Present {
    fn describe(&self, _: &Reader) -> Result<Description> {
        self.options()?;
        let removal_note = Some("takes along the data in it".into());
        Ok(Description { removal_note, ..Sort::Volume.describe(&self.name)? })
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        once_up(host, || match Sort::Volume.inspect(host, &self.name)? {
            Some(found) => self.plan_for(host, &found),
            None => {
                let changes = vec![Change::new("/name", (), &*self.name)];
                Ok(Plan { changes, ..Plan::new(Verdict::Create) })
            }
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let driver = self.driver.as_deref().unwrap_or("local");
        let body = json!({ "Name": self.name, "Driver": driver, "DriverOpts": self.options()? });
        let request = Sort::Volume.request("POST", &["create"]).json(&body);
        let made = send(host, request, "make the volume", &[])?.json()?;
        host.output("mountpoint", made["Mountpoint"].clone());
        Ok(())
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        let request = Sort::Volume.request("DELETE", &[&self.name]);
        if send(host, request, "remove the volume", &[404, 409])?.status == 409 {
            host.keep("a container still has it");
        }
        Ok(())
    }
}

impl Module for Absent {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        once_up(host, || {
            let found = Sort::Volume.inspect(host, &self.name)?;
            let change = found.map(|_| Change::new("/state", "present", "absent"));
            Ok(Plan::from_changes(Vec::from_iter(change)))
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let request = Sort::Volume.request("DELETE", &[&self.name]);
        send(host, request, "remove the volume", &[404]).map(drop)
    }

    nothing_to_delete!();
}
