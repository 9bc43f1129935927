//! The grains of the operating system, and of this process.

use saltern_jinja::{Dict, Value};
use saltern_sdk::machine;

use super::{SALT_VERSION, defer_all, field, names_in, output_of, read};

/// The `ID` of os-release, and Salt's `os` and `os_family`.
const SYSTEMS: [(&str, &str, &str); 20] = [
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Arch", "Arch"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("devuan", "Devuan", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("kali", "Kali", "Debian"),
    ("linuxmint", "Mint", "Debian"),
    ("ol", "OEL", "RedHat"),
    ("opensuse-leap", "SUSE", "Suse"),
    ("opensuse-tumbleweed", "SUSE", "Suse"),
    ("pop", "Pop", "Debian"),
    ("raspbian", "Raspbian", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("sles", "SUSE", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

pub fn detect(grains: &Dict) {
    let release = Some(read("/etc/os-release")).filter(|it| !it.is_empty());
    describe_release(grains, &release.unwrap_or_else(|| read("/usr/lib/os-release")));
    grains.insert("saltversion", format!("{}.{}", SALT_VERSION[0], SALT_VERSION[1]));
    grains.insert("saltversioninfo", Value::from_iter(SALT_VERSION));
    for (name, path) in [
        ("kernel", "/proc/sys/kernel/ostype"),
        ("kernelrelease", "/proc/sys/kernel/osrelease"),
        ("kernelversion", "/proc/sys/kernel/version"),
        ("machine_id", "/etc/machine-id"),
    ] {
        grains.defer(name, move || read(path).into());
    }
    grains.defer("cpuarch", || architecture().into());
    let is_debian = grains.get("os_family") == Some("Debian".into());
    grains.defer("osarch", move || {
        if is_debian { debian_architecture() } else { architecture() }.into()
    });
    grains.defer("kernelparams", kernel_parameters);
    defer_all(
        grains,
        &["uid", "gid", "username", "groupname", "pid", "path", "systempath", "shell"],
        process,
    );
    if names_in("/run/systemd/system").is_some() {
        grains.insert("init", "systemd");
        grains.defer("systemd", systemd);
    } else {
        let name = || if read("/proc/1/comm") == "init" { "sysvinit" } else { "unknown" };
        grains.defer("init", move || name().into());
    }
}

fn describe_release(grains: &Dict, text: &str) {
    let get = |key| field(text, key, '=').unwrap_or_default().trim_matches(['"', '\'']);
    let known = |id| SYSTEMS.iter().find(|(it, ..)| *it == id);
    let (full_name, release) = (get("NAME"), get("VERSION_ID"));
    let os = match known(get("ID")) {
        _ if full_name == "CentOS Stream" => full_name,
        Some((_, os, _)) => os,
        None => full_name.trim_end_matches("GNU/Linux").trim_end_matches("Linux").trim(),
    };
    let relatives = std::iter::once(get("ID")).chain(get("ID_LIKE").split(' '));
    let family = relatives.filter_map(known).next().map_or(os, |(.., family)| family);
    let codename =
        Some(get("VERSION_CODENAME")).filter(|it| !it.is_empty()).unwrap_or(get("PRETTY_NAME"));
    let full_name = if family == "Debian" && os != "Mint" { os } else { full_name };
    let major = release.split('.').next().unwrap_or_default();
    let finger =
        format!("{full_name}-{}", if matches!(os, "Ubuntu" | "Pop") { release } else { major });
    let texts = [
        ("os", os),
        ("os_family", family),
        ("osfullname", full_name),
        ("osrelease", release),
        ("oscodename", codename),
        ("osfinger", &finger),
        ("lsb_distrib_id", get("NAME")),
        ("lsb_distrib_release", release),
        ("lsb_distrib_codename", codename),
    ];
    grains.update(&Dict::from_iter(texts));
    let number = |part: &str| part.parse::<i64>().map_or_else(|_| part.into(), Value::Int);
    grains.insert("osrelease_info", Value::Tuple(release.split('.').map(number).collect()));
    if let Ok(major) = major.parse::<i64>() {
        grains.insert("osmajorrelease", major);
    }
}

fn architecture() -> String {
    Some(read("/proc/sys/kernel/arch"))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| output_of("uname -m"))
}

/// The kernel's may be wider than that of the packages.
fn debian_architecture() -> String {
    let listed = read("/var/lib/dpkg/arch").lines().next().map(str::to_owned);
    listed.unwrap_or_else(|| output_of("dpkg --print-architecture"))
}

fn kernel_parameters() -> Value {
    let pair = |word: &str| {
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        Value::Tuple([name.into(), value.map(|it| it.trim_matches('"')).into()].into())
    };
    read("/proc/cmdline").split_whitespace().map(pair).collect()
}

fn systemd() -> Value {
    let text = output_of("systemctl --version");
    let (version, features) = (text.split_whitespace().nth(1), text.lines().nth(1));
    Dict::from_iter([("version", version), ("features", features)]).into()
}

fn process() -> Dict {
    let (status, found) = (read("/proc/self/status"), Dict::new());
    let number =
        |key, at| field(&status, key, ':')?.split_whitespace().nth(at)?.parse::<i64>().ok();
    found.insert("pid", number("Pid", 0));
    for (id, key, name, table) in
        [("uid", "Uid", "username", "/etc/passwd"), ("gid", "Gid", "groupname", "/etc/group")]
    {
        let (effective, table) = (number(key, 1), read(table));
        let is_own =
            |line: &&str| line.split(':').nth(2).and_then(|it| it.parse().ok()) == effective;
        found.insert(id, effective);
        found.insert(name, table.lines().find(is_own).and_then(|it| it.split(':').next()));
    }
    let variables = Dict::from_iter(machine::variables());
    let path = variables.get("PATH").unwrap_or("".into());
    found.insert("systempath", path.to_string().split(':').collect::<Value>());
    found.insert("path", path);
    found.insert("shell", variables.get("SHELL").unwrap_or("/bin/sh".into()));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_a_release_as_salt_does() {
        let cases = [
            (
                "NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_ID=\"12\"",
                "Debian Debian Debian-12 12",
            ),
            ("NAME=Ubuntu\nID=ubuntu\nVERSION_ID=\"24.04\"", "Ubuntu Debian Ubuntu-24.04 24"),
            ("NAME='Rocky Linux'\nID=rocky\nVERSION_ID=9.4", "Rocky RedHat Rocky Linux-9 9"),
            (
                "NAME=Other Linux\nID=other\nID_LIKE=\"x debian\"\nVERSION_ID=3",
                "Other Debian Other-3 3",
            ),
        ];
        for (text, expected) in cases {
            let grains = Dict::new();
            describe_release(&grains, text);
            let names = ["os", "os_family", "osfinger", "osmajorrelease"];
            assert_eq!(names.map(|it| grains.get(it).unwrap().to_string()).join(" "), expected);
        }
    }
}
