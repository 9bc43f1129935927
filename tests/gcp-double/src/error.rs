//! Google's errors, in the shape that each API gives them.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::discovery::Api;
use crate::http::Reply;
use crate::json::Json;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Invalid,
    FailedPrecondition,
    ResourceNotReady,
    ResourceInUseByAnotherResource,
    ClusterBusy,
    ClusterBusyWithoutDetails,
    Unauthenticated,
    Forbidden,
    AccessNotConfigured,
    QuotaExceeded,
    RateLimitExceeded,
    UserRateLimitExceeded,
    NotFound,
    AlreadyExists,
    Conflict,
    Aborted,
    ConditionNotMet,
    TooManyRequests,
    InternalError,
    NotModelled,
    BadGateway,
    Unavailable,
}

/// A gRPC status: its name and its number.
type Grpc = (&'static str, u8);
const PRECONDITION: Grpc = ("FAILED_PRECONDITION", 9);
const DENIED: Grpc = ("PERMISSION_DENIED", 7);
const UNAVAILABLE: Grpc = ("UNAVAILABLE", 14);

impl Cause {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { cause: self, message: message.into() }
    }

    /// The HTTP status, the `reason` and the gRPC status.
    fn codes(self) -> (u16, &'static str, Grpc) {
        match self {
            Self::Invalid => (400, "invalid", ("INVALID_ARGUMENT", 3)),
            Self::FailedPrecondition | Self::ClusterBusy | Self::ClusterBusyWithoutDetails => {
                (400, "failedPrecondition", PRECONDITION)
            }
            Self::ResourceNotReady => (400, "resourceNotReady", PRECONDITION),
            Self::ResourceInUseByAnotherResource => {
                (400, "resourceInUseByAnotherResource", PRECONDITION)
            }
            Self::Unauthenticated => (401, "authError", ("UNAUTHENTICATED", 16)),
            Self::Forbidden => (403, "forbidden", DENIED),
            Self::AccessNotConfigured => (403, "accessNotConfigured", DENIED),
            Self::QuotaExceeded => (403, "quotaExceeded", ("RESOURCE_EXHAUSTED", 8)),
            Self::RateLimitExceeded => (403, "rateLimitExceeded", DENIED),
            Self::UserRateLimitExceeded => (403, "userRateLimitExceeded", DENIED),
            Self::NotFound => (404, "notFound", ("NOT_FOUND", 5)),
            Self::AlreadyExists => (409, "alreadyExists", ("ALREADY_EXISTS", 6)),
            Self::Conflict => (409, "conflict", ("ABORTED", 10)),
            Self::Aborted => (409, "aborted", ("ABORTED", 10)),
            Self::ConditionNotMet => (412, "conditionNotMet", PRECONDITION),
            Self::TooManyRequests => (429, "rateLimitExceeded", ("RESOURCE_EXHAUSTED", 8)),
            Self::InternalError => (500, "internalError", ("INTERNAL", 13)),
            Self::NotModelled => (501, "notImplemented", ("UNIMPLEMENTED", 12)),
            Self::BadGateway => (502, "badGateway", UNAVAILABLE),
            Self::Unavailable => (503, "backendError", UNAVAILABLE),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub cause: Cause,
    pub message: String,
}

pub fn invalid(message: impl Into<String>) -> Error {
    Cause::Invalid.because(message)
}

pub fn not_found(path: &str) -> Error {
    Cause::NotFound.because(format!("The resource '{path}' was not found"))
}

pub fn not_modelled(what: &str) -> Error {
    Cause::NotModelled.because(format!("Google has {what}, but the double does not"))
}

/// Refuses the request as invalid unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

impl Error {
    pub fn reply(&self, api: Api) -> Reply {
        let (code, reason, (status, _)) = self.cause.codes();
        let mut error = json!({"code": code, "message": self.message});
        // Each API leaves out a part that another has, so a client must manage with either.
        if api != Api::Container || code == 403 {
            let domain = if reason.ends_with("Exceeded") { "usageLimits" } else { "global" };
            error.set(
                "errors",
                json!([{"message": self.message, "domain": domain, "reason": reason}]),
            );
        }
        if api == Api::Container || code == 401 {
            error.set("status", status);
        }
        if self.cause == Cause::ClusterBusy {
            let details = json!([
                {"@type": "type.googleapis.com/google.rpc.RequestInfo", "requestId": "0x5eed"},
                {
                    "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                    "reason": "CLUSTER_ALREADY_HAS_OPERATION",
                    "domain": "container.googleapis.com",
                },
            ]);
            error.set("details", details);
        }
        Reply::Json(code, json!({"error": error}))
    }

    /// The fields that an operation gains by ending with this error.
    pub fn in_operation(&self, api: Api) -> Value {
        let (status, reason, (_, number)) = self.cause.codes();
        if api == Api::Container {
            return json!({
                "error": {"code": number, "message": self.message},
                "statusMessage": self.message,
            });
        }
        let mut code = String::new();
        if matches!(self.cause, Cause::NotFound | Cause::AlreadyExists) {
            code.push_str("RESOURCE_");
        }
        for letter in reason.chars() {
            if letter.is_ascii_uppercase() {
                code.push('_');
            }
            code.push(letter.to_ascii_uppercase());
        }
        json!({
            "error": {"errors": [{"code": code, "message": self.message}]},
            "httpErrorStatusCode": status,
        })
    }
}
