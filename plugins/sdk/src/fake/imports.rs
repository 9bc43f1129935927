//! The WIT imports, answered by the current [`FakeHost`].

use super::{CURRENT, FakeHost};
use crate::Problem;
use crate::bindings::saltern::plugin::types::Failure;

type Answer<T> = Result<T, Failure>;

fn with_host<T>(call: impl FnOnce(&mut FakeHost) -> crate::Result<T>) -> Answer<T> {
    CURRENT.with_borrow_mut(call).map_err(crate::bindings::to_failure)
}

impl FakeHost {
    /// The paths below a folder, from that folder.
    fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> {
        let prefix = if matches!(folder, "" | ".") { String::new() } else { format!("{folder}/") };
        self.files.keys().filter_map(move |path| path.strip_prefix(&prefix))
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let names = self.below(folder).filter_map(|path| path.split('/').next());
        names.map(str::to_owned).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(path).map(|(_, bytes)| bytes.clone())
    }
}

pub mod fs {
    use saltern_protocol::access::{Operation, authorize};
    use sha2::{Digest, Sha256};

    use super::{Answer, FakeHost, Problem, with_host};
    use crate::bindings::saltern::plugin::fs::Content;
    use crate::fake::new_node;
    use crate::{Attributes, Metadata, NodeType};

    fn at<T>(
        path: &str,
        operation: Operation<'_>,
        call: impl FnOnce(&mut FakeHost) -> Option<T>,
    ) -> Answer<T> {
        with_host(|host| {
            authorize(&host.grants, path, operation, host.may_write)?;
            call(host).ok_or_else(|| Problem::new(format!("`{path}` does not exist")))
        })
    }

    fn place(host: &mut FakeHost, path: &str, node: Metadata, bytes: Vec<u8>, set: Attributes) {
        let node = Metadata {
            mode: set.mode.unwrap_or(node.mode),
            uid: set.uid.unwrap_or(node.uid),
            gid: set.gid.unwrap_or(node.gid),
            ..node
        };
        host.files.insert(path.into(), (node, bytes));
    }

    pub fn stat(path: &str) -> Answer<Option<Metadata>> {
        at(path, Operation::Stat, |host| Some(host.stat(path)))
    }

    pub fn read(path: &str) -> Answer<Option<Vec<u8>>> {
        at(path, Operation::Read, |host| Some(host.bytes(path)))
    }

    pub fn read_range(path: &str, offset: u64, length: u32) -> Answer<Vec<u8>> {
        let bytes = at(path, Operation::Read, |host| host.bytes(path))?;
        Ok(bytes.into_iter().skip(offset as usize).take(length as usize).collect())
    }

    pub fn digest(path: &str) -> Answer<String> {
        let bytes = at(path, Operation::Read, |host| host.bytes(path))?;
        Ok(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn entries(path: &str) -> Answer<Vec<String>> {
        at(path, Operation::Entries, |host| Some(host.names_in(path)))
    }

    pub fn count_tree(path: &str) -> Answer<u64> {
        at(path, Operation::CountTree, |host| {
            Some(u64::from(host.files.contains_key(path)) + host.below(path).count() as u64)
        })
    }

    pub fn write(path: &str, content: &Content, set: Attributes) -> Answer<()> {
        let bytes = match content {
            Content::Bytes(bytes) => bytes.clone(),
            Content::CopyOf(from) => at(from, Operation::Read, |host| host.bytes(from))?,
        };
        at(path, Operation::Write, |host| {
            place(host, path, host.stat(path).unwrap_or(new_node(NodeType::File)), bytes, set);
            Some(())
        })
    }

    pub fn make_directory(path: &str, set: Attributes) -> Answer<()> {
        at(path, Operation::MakeDirectory, |host| {
            place(host, path, new_node(NodeType::Directory), Vec::new(), set);
            Some(())
        })
    }

    pub fn make_parents(path: &str, _: Attributes) -> Answer<()> {
        at(path, Operation::MakeParents, |_| Some(()))
    }

    pub fn make_symlink(path: &str, target: &str) -> Answer<()> {
        at(path, Operation::MakeSymlink(target), |host| {
            let link = Metadata { link_target: Some(target.into()), ..new_node(NodeType::Symlink) };
            place(host, path, link, Vec::new(), Attributes::KEEP);
            Some(())
        })
    }

    pub fn set_attributes(path: &str, set: Attributes) -> Answer<()> {
        at(path, Operation::SetAttributes, |host| {
            host.files.remove(path).map(|(node, bytes)| place(host, path, node, bytes, set))
        })
    }

    pub fn set_times(path: &str, accessed: Option<i64>, modified: Option<i64>) -> Answer<()> {
        at(path, Operation::SetAttributes, |host| {
            let (now, (node, _)) = (host.now.as_secs().cast_signed(), host.files.get_mut(path)?);
            (node.accessed, node.modified) = (accessed.unwrap_or(now), modified.unwrap_or(now));
            Some(())
        })
    }

    pub fn rename(old: &str, new: &str) -> Answer<()> {
        at(old, Operation::Remove, |host| host.stat(old))?;
        at(new, Operation::MoveTo, |host| {
            let moved =
                |(path, node): (String, _)| match saltern_protocol::pointer::below(&path, old) {
                    Some(rest) => (format!("{new}{rest}"), node),
                    None => (path, node),
                };
            host.files = std::mem::take(&mut host.files).into_iter().map(moved).collect();
            Some(())
        })
    }

    pub fn remove(path: &str) -> Answer<bool> {
        at(path, Operation::Remove, |host| {
            let is_empty = host.below(path).next().is_none();
            host.files.retain(|other, _| !is_empty || other != path);
            Some(is_empty)
        })
    }

    pub fn remove_tree(path: &str) -> Answer<()> {
        at(path, Operation::RemoveTree, |host| {
            host.files.retain(|other, _| saltern_protocol::pointer::below(other, path).is_none());
            Some(())
        })
    }

    /// The fake machine's only user and group is `root`.
    pub fn user_id(name: &str) -> Answer<Option<u32>> {
        Ok((name == "root").then_some(0))
    }

    pub use user_id as group_id;
}

pub mod source {
    use super::{Answer, with_host};
    use crate::Entry;

    pub fn read(path: &str) -> Answer<Option<Vec<u8>>> {
        with_host(|host| Ok(host.bytes(path)))
    }

    pub fn entries(path: &str) -> Answer<Vec<Entry>> {
        with_host(|host| {
            let entry = |name: String| {
                let inside = format!("{name}/");
                Entry { is_folder: host.below(path).any(|path| path.starts_with(&inside)), name }
            };
            Ok(host.names_in(path).into_iter().map(entry).collect())
        })
    }
}

pub mod exec {
    use saltern_protocol::access::authorize_script;
    use saltern_protocol::launch::{Launch, Task};

    use super::{Answer, Problem, with_host};
    use crate::{Launched, Outcome, Piped, ShellOptions};

    pub fn run(argv: &[String], _: Option<&str>, _: Option<u64>) -> Answer<Outcome> {
        with_host(|host| match &mut host.programs {
            Some(programs) => Ok(programs(argv)),
            None => Err(Problem::new(format!("ran {argv:?}, and the test has no `on_program`"))),
        })
    }

    pub fn pipe(argv: &[String], input: &[u8], _: Option<u64>) -> Answer<Piped> {
        with_host(|host| match &mut host.pipes {
            Some(pipes) => Ok(pipes(argv, input)),
            None => Err(Problem::new(format!("ran {argv:?}, and the test has no `on_pipe`"))),
        })
    }

    pub fn launch(request: &str, _: Option<&[u8]>) -> Answer<Launched> {
        let launch: Launch = with_host(|_| Ok(serde_json::from_str(request)?))?;
        let outcome = match launch.task {
            Task::Program(argv) => run(&argv, None, None),
            Task::Shell(text) | Task::Words(text) | Task::Script(text, _) => {
                shell(&text, &ShellOptions::default())
            }
        };
        outcome.map(|outcome| Launched { pid: 1, outcome })
    }

    pub fn shell(script: &str, _: &ShellOptions) -> Answer<Outcome> {
        with_host(|host| authorize_script(&host.grants, script, host.may_write))?;
        run(&["sh".into(), "-c".into(), script.into()], None, None)
    }
}

pub mod http {
    use super::{Answer, Problem, with_host};
    use crate::{Request, Response};

    pub fn send(request: &Request) -> Answer<Response> {
        with_host(|host| match &mut host.server {
            Some(server) => Ok(server(request)),
            None => Err(Problem::new("sent a request, and the test has no `on_request`")),
        })
    }
}

pub mod calls {
    use super::{Answer, Problem, with_host};

    pub fn expand(request: &str) -> Answer<String> {
        with_host(|host| {
            let others = host.generators.as_mut();
            let others = others.ok_or_else(|| Problem::new("call `on_delegation` first"))?;
            Ok(serde_json::to_string(&others(&serde_json::from_str(request)?)?)?)
        })
    }

    pub fn fetch(request: &str) -> Answer<String> {
        with_host(|host| {
            let download = serde_json::from_str(request)?;
            let path = host.downloads.get(&download).cloned();
            path.ok_or_else(|| Problem::new(format!("nothing is served as {request}")))
        })
    }

    pub fn run_tool(_: &str) -> Answer<Vec<u8>> {
        with_host(|_| Err(Problem::new("the fake host has no tools")))
    }

    pub fn call(request: &str) -> Answer<String> {
        with_host(|host| {
            let call: crate::FunctionCall = serde_json::from_str(request)?;
            let missing = || Problem::new(format!("there is no function `{}`", call.function));
            let function = host.functions.get_mut(&call.function).ok_or_else(missing)?;
            Ok(serde_json::to_string(&function(&call)?)?)
        })
    }

    pub fn functions() -> Vec<String> {
        super::CURRENT.with_borrow(|host| host.functions.keys().cloned().collect())
    }

    pub fn schema(kind: &str) -> Option<String> {
        super::CURRENT.with_borrow(|host| host.schemas.get(kind).map(ToString::to_string))
    }

    pub fn connection() -> Answer<Option<String>> {
        with_host(|host| Ok(host.connection.as_ref().map(serde_json::to_string).transpose()?))
    }
}

pub mod machine {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::{Answer, CURRENT, source};
    use crate::Entry;

    pub use source::read;

    pub fn entries(path: &str) -> Answer<Option<Vec<Entry>>> {
        Ok(source::entries(path).ok().filter(|entries| !entries.is_empty()))
    }

    /// The files that were put are all that is on a disk of 1 MiB.
    pub fn space(_: &str) -> Answer<(u64, u64)> {
        let sizes = |host: &super::FakeHost| {
            host.files.keys().filter_map(|it| host.stat(it)).map(|it| it.size).sum()
        };
        let used: u64 = CURRENT.with_borrow(sizes);
        Ok((used, (1u64 << 20).saturating_sub(used)))
    }

    pub fn variables() -> Vec<(String, String)> {
        CURRENT.with_borrow(|host| host.variables.clone())
    }

    pub fn folder() -> String {
        "/stack".into()
    }

    pub fn umask() -> u32 {
        0o022
    }

    pub fn now() -> u64 {
        CURRENT.with_borrow(|host| host.now.as_millis().try_into().unwrap_or(u64::MAX))
    }

    /// The same bytes in every test.
    pub fn random(count: u32) -> Vec<u8> {
        let next = |host: &mut super::FakeHost| {
            host.random_bytes_given += 1;
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            hasher.hash_one(host.random_bytes_given).to_le_bytes()[0]
        };
        (0..count).map(|_| CURRENT.with_borrow_mut(next)).collect()
    }
}

pub mod secrets {
    use super::{Answer, Problem, with_host};

    pub fn get(name: &str) -> Answer<Vec<u8>> {
        let missing = || Problem::new(format!("no secret `{name}` was given"));
        with_host(|host| host.secrets.get(name).cloned().ok_or_else(missing))
    }

    pub fn all(name: &str) -> Vec<(String, Vec<u8>)> {
        let secrets = super::CURRENT.with_borrow(|host| host.secrets.clone()).into_iter();
        secrets.filter(|it| saltern_protocol::pointer::below(&it.0, name).is_some()).collect()
    }
}

pub mod log {
    pub fn write(_: crate::Level, message: &str) {
        super::CURRENT.with_borrow_mut(|host| host.log.push(message.into()));
    }
}
