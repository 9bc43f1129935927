//! What `helm_release` takes, and what of that cannot be done.

use saltern_hcl::{Type, Value};
use saltern_sdk::{Problem, Result};

use crate::providers::kubernetes::{flag, needed, single, text, texts, with_each};
use crate::providers::{Attribute, Instance, Nested, Schema, member};

const CREDENTIALS: &str = "give a repository's credentials in Saltern's config file";

/// Refused unless they are false or empty.
const UNSUPPORTED_FLAGS: &str = "recreate_pods reuse_values verify";
const CREDENTIAL_TEXTS: &str = "repository_username repository_password repository_ca_file repository_cert_file repository_key_file";

/// What these ask for is always done, or changes nothing in a release.
const IDLE_FLAGS: &str = "dependency_update disable_crd_hooks disable_openapi_validation force_update \
                          pass_credentials render_subchart_notes replace reset_values take_ownership upgrade_install";

const NO_ROLLBACK: &str =
    "a release that fails stays as far as it got, and the next apply goes on from there";

pub fn schema() -> Schema {
    let either = |nested| Nested { may_be_argument: true, ..nested };
    let setting = |value: Attribute| {
        either(Nested::new(|| {
            Schema::default().with("name", needed()).with("value", value).with("type", text())
        }))
    };
    let list = || {
        Schema::default()
            .with("name", needed())
            .with("value", Attribute::required(Type::list(Type::String)))
    };
    let postrender = || Schema::default().with("binary_path", needed()).with("args", texts());
    let timeouts = || with_each(Schema::default(), "create read update delete", &text());
    let mut schema = with_each(Schema::default(), "name chart", &needed())
        .with("namespace", Attribute::with_default("default"))
        .with("version", Attribute { is_computed: true, ..text() })
        .with("values", texts())
        .with("set", setting(text()))
        .with("set_sensitive", setting(needed().sensitive()))
        .with("set_wo", setting(needed().sensitive()))
        .with("set_wo_revision", Attribute::optional(Type::Number))
        .with("set_list", either(Nested::new(list)))
        .with("postrender", either(single(postrender)))
        .with("timeouts", either(single(timeouts)))
        .with("wait", Attribute::with_default(true))
        .with("timeout", Attribute::with_default(300_i64))
        .with("max_history", Attribute::with_default(0_i64))
        .with("devel", flag())
        .with("metadata", Attribute::computed(Type::Any));
    let flags =
        "create_namespace skip_crds disable_webhooks wait_for_jobs atomic cleanup_on_fail lint";
    for names in [flags, UNSUPPORTED_FLAGS, IDLE_FLAGS] {
        schema = with_each(schema, names, &Attribute::with_default(false));
    }
    schema = with_each(schema, "repository description keyring", &text());
    schema = with_each(schema, CREDENTIAL_TEXTS, &text().sensitive());
    with_each(schema, "id status", &Attribute::computed(Type::String))
}

fn is_set(value: &Value) -> bool {
    !(value.is_null()
        || value.is_unknown()
        || value.as_bool() == Some(false)
        || value.as_str() == Some("")
        || value.items().is_some_and(<[_]>::is_empty))
}

pub fn check(instance: &Instance) -> Result<()> {
    let refuse =
        |name: &str| Problem::new(format!("`{name}` is not supported")).field(format!("/{name}"));
    let given =
        |names: &'static str| names.split_whitespace().find(|it| is_set(&instance.argument(it)));
    if let Some(name) = given(UNSUPPORTED_FLAGS).or_else(|| given("postrender")) {
        return Err(refuse(name));
    }
    if let Some(name) = given(CREDENTIAL_TEXTS) {
        return Err(refuse(name).hint(CREDENTIALS));
    }
    let provider = &instance.provider.arguments;
    if let Some(name) =
        ["registry", "registries"].into_iter().find(|it| is_set(&member(provider, it)))
    {
        return Err(
            Problem::new(format!("the provider's `{name}` is not supported")).hint(CREDENTIALS)
        );
    }
    if member(provider, "helm_driver").as_str().is_some_and(|it| !it.starts_with("secret")) {
        return Err(Problem::new("the only `helm_driver` that is supported is `secret`"));
    }
    let idle = [
        ("atomic", NO_ROLLBACK),
        ("cleanup_on_fail", NO_ROLLBACK),
        ("lint", "the chart is rendered, and its objects are checked by the cluster"),
        ("description", "a revision says whether it was an install or an upgrade"),
    ];
    for (name, why) in idle.into_iter().filter(|it| is_set(&instance.argument(it.0))) {
        instance
            .around
            .warn(Problem::new(format!("`{name}` of `helm_release` has no effect")).hint(why));
    }
    Ok(())
}
