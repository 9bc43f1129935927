//! The fields that Kustomize's transformers change unless told otherwise. The gaps are its own.
//!
//! A row has types and paths, and stands for every pair of them. A type is `KIND.VERSION.GROUP`,
//! with any part empty. In a path, `{a,b}` is each of those, `POD` leads to the kind's pod spec,
//! and a first `+` means that the field is created.

use std::rc::Rc;

use crate::fields::{Field, Fields};
use crate::object::Type;

type Rows = &'static [(&'static str, &'static str)];

const ANY: &str = ".";
const WITH_POD_CONFIG: &str =
    "Pod.v1 PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
const WITH_POD_ACCOUNT: &str =
    "Pod Deployment ReplicationController DaemonSet StatefulSet Job CronJob";
const BINDINGS: &str = "{RoleBinding,ClusterRoleBinding}..rbac.authorization.k8s.io";
const SCALED: Rows = &[("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")];

const TEMPLATE_LABELS: Rows = &[
    (ANY, "+metadata/labels"),
    (
        "ReplicationController.v1 Deployment ReplicaSet DaemonSet StatefulSet..apps Job..batch",
        "+spec/template/metadata/labels",
    ),
    ("StatefulSet..apps", "+spec/volumeClaimTemplates[]/metadata/labels"),
    ("CronJob..batch", "+spec/jobTemplate/{metadata,spec/template/metadata}/labels"),
];

const SELECTORS: Rows = &[
    ("Service.v1 ReplicationController.v1", "+spec/selector"),
    ("Deployment ReplicaSet DaemonSet StatefulSet..apps", "+spec/selector/matchLabels"),
    (
        "Deployment..apps StatefulSet..apps",
        "POD/topologySpreadConstraints/labelSelector/matchLabels \
         POD/affinity/{podAffinity,podAntiAffinity}/{requiredDuringSchedulingIgnoredDuringExecution,\
         preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm}/labelSelector/matchLabels",
    ),
    ("Job..batch PodDisruptionBudget..policy", "spec/selector/matchLabels"),
    ("CronJob..batch", "spec/jobTemplate/spec/selector/matchLabels"),
    (
        "NetworkPolicy..networking.k8s.io",
        "{spec,spec/ingress/from,spec/egress/to}/podSelector/matchLabels",
    ),
];

const ANNOTATIONS: Rows = &[
    (ANY, "+metadata/annotations"),
    (
        "ReplicationController.v1 Deployment ReplicaSet DaemonSet StatefulSet Job..batch",
        "+spec/template/metadata/annotations",
    ),
    ("CronJob..batch", "+spec/jobTemplate/{metadata,spec/template/metadata}/annotations"),
];

const NAMESPACES: Rows = &[
    ("Namespace", "+metadata/name"),
    ("APIService..apiregistration.k8s.io", "+spec/service/namespace"),
    (
        "CustomResourceDefinition..apiextensions.k8s.io",
        "spec/conversion/webhook/clientConfig/service/namespace",
    ),
];

const VARS: Rows = &[
    (
        "Pod Deployment ReplicaSet DaemonSet StatefulSet Job CronJob",
        "POD/{containers,initContainers}/{args,command,env/value,volumeMounts/mountPath}",
    ),
    ("Pod Deployment ReplicaSet DaemonSet Job", "POD/volumes/nfs/server"),
    ("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
    ("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
    ("PersistentVolume", "spec/nfs/server"),
    ("Deployment", "spec/template/metadata/annotations"),
    ("Ingress", "spec/{rules/host,tls/hosts,tls/secretName}"),
    ("Service", "spec/ports/{port,targetPort}"),
    (ANY, "metadata/{labels,annotations}"),
];

const IMAGES: Rows = &[(
    ANY,
    "+{spec,spec/template/spec}/{containers[]/image,initContainers[]/image,volumes[]/image/reference}",
)];

const SECTIONS: &[(&str, Rows)] = &[
    ("namePrefix", &[(ANY, "metadata/name")]),
    ("nameSuffix", &[(ANY, "metadata/name")]),
    ("namespace", NAMESPACES),
    ("templateLabels", TEMPLATE_LABELS),
    ("commonLabels", TEMPLATE_LABELS),
    ("commonLabels", SELECTORS),
    ("commonAnnotations", ANNOTATIONS),
    ("varReference", VARS),
    ("images", IMAGES),
    ("replicas", &[("Deployment ReplicationController ReplicaSet StatefulSet", "+spec/replicas")]),
];

const CONFIG_MAP_USERS: Rows = &[
    (
        WITH_POD_CONFIG,
        "POD/{volumes,volumes/projected/sources}/configMap/name \
         POD/{containers,initContainers}/{env/valueFrom/configMapKeyRef,envFrom/configMapRef}/name",
    ),
    ("Node", "spec/configSource/configMap"),
    ("Role ClusterRole", "rules/resourceNames"),
    ("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"),
];

const SECRET_USERS: Rows = &[
    (
        WITH_POD_CONFIG,
        "POD/{volumes/secret/secretName,volumes/projected/sources/secret/name,imagePullSecrets/name} \
         POD/{containers,initContainers}/{env/valueFrom/secretKeyRef,envFrom/secretRef}/name",
    ),
    ("Ingress", r"spec/tls/secretName metadata/annotations/ingress.kubernetes.io\/auth-secret"),
    ("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/{auth-secret,auth-tls-secret}"),
    ("ServiceAccount", "imagePullSecrets/name"),
    ("StorageClass", "parameters/{secretName,adminSecretName,userSecretName,secretRef}"),
    ("Role ClusterRole", "rules/resourceNames"),
    ("Service.v1.serving.knative.dev", "POD/containers/env/valueFrom/secretKeyRef/name"),
    ("PersistentVolume", "spec/azureFile/secretName"),
];

const SERVICE_USERS: Rows = &[
    ("StatefulSet..apps", "spec/serviceName"),
    ("Ingress", "{spec,spec/rules/http/paths}/backend/serviceName"),
    ("Ingress", "spec/{defaultBackend,rules/http/paths/backend}/service/name"),
    ("APIService..apiregistration.k8s.io", "spec/service/name"),
    (
        "{Validating,Mutating}WebhookConfiguration..admissionregistration.k8s.io",
        "webhooks/clientConfig/service",
    ),
];

const REFERENCES: &[(&str, Rows)] = &[
    ("Deployment", SCALED),
    ("ReplicationController", SCALED),
    ("ReplicaSet", SCALED),
    ("StatefulSet", SCALED),
    ("ConfigMap.v1", CONFIG_MAP_USERS),
    ("Secret.v1", SECRET_USERS),
    ("Service.v1", SERVICE_USERS),
    (
        "Role..rbac.authorization.k8s.io",
        &[("RoleBinding..rbac.authorization.k8s.io", "roleRef/name")],
    ),
    ("ClusterRole..rbac.authorization.k8s.io", &[(BINDINGS, "roleRef/name")]),
    ("ServiceAccount.v1", &[(BINDINGS, "subjects"), (WITH_POD_ACCOUNT, "POD/serviceAccountName")]),
    (
        "PersistentVolumeClaim.v1",
        &[(WITH_POD_ACCOUNT, "POD/volumes/persistentVolumeClaim/claimName")],
    ),
    (
        "PersistentVolume.v1",
        &[("PersistentVolumeClaim", "spec/volumeName"), ("ClusterRole", "rules/resourceNames")],
    ),
    (
        "StorageClass.v1.storage.k8s.io",
        &[
            ("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
            ("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
        ],
    ),
    ("PriorityClass.v1.scheduling.k8s.io", &[(WITH_POD_ACCOUNT, "POD/priorityClassName")]),
    (
        "ValidatingAdmissionPolicy..admissionregistration.k8s.io",
        &[("ValidatingAdmissionPolicyBinding..admissionregistration.k8s.io", "spec/policyName")],
    ),
];

fn alternatives(word: &str) -> Vec<String> {
    let braces =
        word.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    let Some((start, (choices, end))) = braces else { return vec![word.into()] };
    choices.split(',').flat_map(|choice| alternatives(&[start, choice, end].concat())).collect()
}

fn object_type(word: &str) -> Type {
    let mut parts = word.splitn(3, '.').map(str::to_owned);
    let mut next = || parts.next().unwrap_or_default();
    Type { kind: next(), version: next(), group: next() }
}

fn fields(rows: Rows) -> Vec<Field> {
    let words = |text: &'static str| text.split(' ').flat_map(alternatives);
    let mut fields = Vec::new();
    for (types, paths) in rows {
        for of in words(types).map(|it| object_type(&it)) {
            let pod = match of.kind.as_str() {
                "Pod" => "spec",
                "PodTemplate" => "template/spec",
                "CronJob" => "spec/jobTemplate/spec/template/spec",
                _ => "spec/template/spec",
            };
            fields.extend(words(paths).map(|path| {
                let bare = path.trim_start_matches('+').replace("POD", pod);
                Field::new(of.clone(), &bare, path.starts_with('+'))
            }));
        }
    }
    fields
}

thread_local! {
    static DEFAULTS: Rc<Fields> = {
        let mut all = Fields::default();
        for (section, rows) in SECTIONS {
            all.sections.entry(section).or_default().extend(fields(rows));
        }
        all.references = REFERENCES.iter().map(|(of, rows)| (object_type(of), fields(rows))).collect();
        all.sort();
        Rc::new(all)
    };
}

pub fn shared() -> Rc<Fields> {
    DEFAULTS.with(Rc::clone)
}
