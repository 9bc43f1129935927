//! `grains.save`.

use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::{Function, Path, Result, Spec, Value, Writer};

use crate::file::Grain;

/// Writes one grain, for `grains.setval` and its kin.
#[derive(Spec)]
#[spec(function = "grains.save", writes)]
pub struct Save {
    /// The file that holds the grains.
    #[spec(grant = "file")]
    file: Path,
    /// The grain's name, and the keys below it.
    keys: Vec<String>,
    /// Its new value.
    value: Option<Value>,
    /// Remove its key.
    #[spec(default)]
    remove: bool,
    /// The top-level grain's value, if that file has none.
    current: Option<Value>,
}

impl Function for Save {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let keys = self.keys.iter().map(String::as_str).collect();
        let mut grain = Grain::read(host, &self.file, keys, self.current.as_ref())?;
        grain.set((!self.remove).then(|| self.value.clone().unwrap_or_default()), true)?;
        grain.write(host).map(|()| Returned::new(true))
    }
}
