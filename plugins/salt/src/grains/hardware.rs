//! The grains of processors, memory, disks and firmware.

use saltern_jinja::{Dict, Value};

use super::{defer_all, field, names_in, read};

const FIRMWARE: [(&str, &str); 7] = [
    ("biosreleasedate", "bios_date"),
    ("biosvendor", "bios_vendor"),
    ("biosversion", "bios_version"),
    ("manufacturer", "sys_vendor"),
    ("productname", "product_name"),
    ("serialnumber", "product_serial"),
    ("uuid", "product_uuid"),
];

/// A word of the firmware's vendor or product, and Salt's name for that hypervisor.
const HYPERVISORS: [(&str, &str); 8] = [
    ("Amazon EC2", "amazon"),
    ("Google", "gce"),
    ("KVM", "kvm"),
    ("QEMU", "kvm"),
    ("Virtual Machine", "VirtualPC"),
    ("VirtualBox", "VirtualBox"),
    ("VMware", "VMware"),
    ("Xen", "xen"),
];

pub fn detect(grains: &Dict) {
    defer_all(grains, &["num_cpus", "cpu_model", "cpu_flags"], processors);
    defer_all(grains, &["mem_total", "swap_total"], memory);
    defer_all(grains, &["disks", "ssds"], disks);
    grains.defer("virtual", || hypervisor().into());
    for (name, file) in FIRMWARE {
        grains.defer(name, move || firmware(file).into());
    }
}

fn firmware(file: &str) -> String {
    read(&format!("/sys/class/dmi/id/{file}"))
}

fn processors() -> Dict {
    let text = read("/proc/cpuinfo");
    let flags = field(&text, "flags", ':').or(field(&text, "Features", ':')).unwrap_or_default();
    Dict::from_iter([
        ("num_cpus", Value::from(text.lines().filter(|it| it.starts_with("processor")).count())),
        ("cpu_model", field(&text, "model name", ':').unwrap_or("Unknown").into()),
        ("cpu_flags", flags.split_whitespace().collect()),
    ])
}

fn memory() -> Dict {
    let text = read("/proc/meminfo");
    let kibibytes = |key| field(&text, key, ':')?.split(' ').next()?.parse::<i64>().ok();
    let sizes = [("mem_total", "MemTotal"), ("swap_total", "SwapTotal")];
    sizes.into_iter().map(|(name, key)| (name, kibibytes(key).unwrap_or(0) / 1024)).collect()
}

fn disks() -> Dict {
    let mut all = names_in("/sys/block").unwrap_or_default();
    all.retain(|it| {
        !["loop", "ram", "zram", "dm-", "md", "nbd"].iter().any(|kind| it.starts_with(kind))
    });
    let solid = all.iter().filter(|it| read(&format!("/sys/block/{it}/queue/rotational")) == "0");
    Dict::from_iter([("disks", all.iter().collect::<Value>()), ("ssds", solid.collect())])
}

fn hypervisor() -> &'static str {
    let has = |folder, name| names_in(folder).is_some_and(|all| all.iter().any(|it| it == name));
    if has("/", ".dockerenv")
        || has("/run", ".containerenv")
        || !read("/run/systemd/container").is_empty()
    {
        return "container";
    }
    let maker = firmware("sys_vendor") + &firmware("product_name");
    match HYPERVISORS.iter().find(|(word, _)| maker.contains(word)) {
        Some((_, name)) => name,
        None if read("/proc/cpuinfo").split_whitespace().any(|it| it == "hypervisor") => "virtual",
        None => "physical",
    }
}
