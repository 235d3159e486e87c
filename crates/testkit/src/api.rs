//! The client, with assertions in the place of errors.

use paperclip_client::{Client, Error, Part};
use serde_json::Value;

#[derive(Debug)]
#[must_use]
pub struct Reply {
    /// Every success counts as 200.
    pub status: u16,
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.body["code"].as_str()), (status, Some(code)), "{}", self.body);
        assert!(self.body["error"].is_string() && self.body["details"].is_object(), "{}", self.body);
        self.body
    }
}

#[track_caller]
pub fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

#[derive(Clone)]
pub struct Api(pub Client);

impl Api {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        Self(Client::new(url, token))
    }

    pub fn raw(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Reply {
        match self.0.call(method, path, headers, body.into()) {
            Ok(body) => Reply { status: 200, body },
            Err(Error::Refused { status, body }) => Reply { status, body },
            Err(error) => panic!("{method} {path}: {error}"),
        }
    }

    pub fn try_get(&self, path: &str) -> Reply {
        self.raw("GET", path, &[], "")
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.try_get(path).ok()
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).as_array().unwrap().clone()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.raw("POST", path, &[], body.to_string())
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.raw("PATCH", path, &[], body.to_string())
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.raw("PUT", path, &[], body.to_string())
    }

    pub fn upload(&self, path: &str, name: &str, bytes: &[u8]) -> Reply {
        match self.0.upload(path, Part::bytes(bytes).file_name(name)) {
            Ok(body) => Reply { status: 200, body },
            Err(Error::Refused { status, body }) => Reply { status, body },
            Err(error) => panic!("POST {path}: {error}"),
        }
    }

    #[track_caller]
    pub fn content(&self, attachment: &Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        std::io::copy(
            &mut self.0.download(&format!("/attachments/{}/content", id(attachment))).unwrap(),
            &mut bytes,
        )
        .unwrap();
        bytes
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.raw("DELETE", path, &[], "")
    }

    /// Reads a record again. `kind` is its route, such as `issues`.
    #[track_caller]
    pub fn reload(&self, kind: &str, record: &Value) -> Value {
        self.get(&format!("/{kind}/{}", id(record)))
    }

    pub fn edit(&self, kind: &str, record: &Value, fields: Value) -> Reply {
        self.patch(&format!("/{kind}/{}", id(record)), fields)
    }

    /// Posts to one of a record's own routes, such as `pause`.
    pub fn act(&self, kind: &str, record: &Value, action: &str, fields: Value) -> Reply {
        self.post(&format!("/{kind}/{}/{action}", id(record)), fields)
    }

    #[track_caller]
    pub fn finish(&self, task: &Value) -> Value {
        self.edit("issues", task, serde_json::json!({"status": "done"})).ok()
    }
}

#[track_caller]
pub fn assert_says(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} does not say {part:?}");
}
