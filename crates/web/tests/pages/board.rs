//! A member of the board, with as much of a browser as a cookie and a form need.

use std::ops::Deref;
use std::time::Duration;

use paperclip_testkit::*;
use paperclip_web::{Site, sign_in_link};
use ureq::http::{HeaderMap, Request};

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Where a form that went through leads.
    #[track_caller]
    pub fn accepted(&self) -> String {
        assert_eq!(self.status, 303, "{}", self.body);
        self.header("location").to_owned()
    }

    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        assert!(self.body.contains(text), "{text} is not in {}", self.body);
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.body.contains(text), "{text} is in {}", self.body);
        self
    }

    /// What lies between the first `start` and the next `end`.
    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> &str {
        self.has(start).body.split_once(start).unwrap().1.split_once(end).unwrap().0
    }

    /// The refusal beside a field.
    #[track_caller]
    pub fn error_at(&self, form: &str, field: &str) -> &str {
        assert!((400..500).contains(&self.status), "{}", self.status);
        self.between(&format!(r#"id="{form}-{field}-error""#), "</p>")
    }
}

pub struct Board {
    server: TestServer,
    pub cookie: String,
}

impl Deref for Board {
    type Target = TestServer;

    fn deref(&self) -> &TestServer {
        &self.server
    }
}

impl From<TestDatabase> for Board {
    fn from(database: TestDatabase) -> Self {
        Self::start(database, None)
    }
}

impl Board {
    pub fn start(database: TestDatabase, public_url: Option<&str>) -> Self {
        let server = TestServer::with_pages(database, |store, url| {
            let public_url = public_url.unwrap_or(url).to_owned();
            Site {
                store,
                public_url,
                demo: None,
                tester: paperclip_protocol::test_by_the_records,
                shutdown: Default::default(),
            }
            .into_router()
        });
        let mut board = Self { server, cookie: String::new() };
        board.sign_in(BOARD_TOKEN);
        board
    }

    pub fn sign_in(&mut self, token: &str) -> Answer {
        let answer = self.get(&sign_in_link("", token));
        answer.header("set-cookie").split(';').next().unwrap().clone_into(&mut self.cookie);
        answer
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> Answer {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("cookie", &self.cookie);
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let http = paperclip_client::http_agent(Duration::from_secs(60));
        let (head, mut body) = http.run(request.body(body).unwrap()).unwrap().into_parts();
        Answer { status: head.status.as_u16(), headers: head.headers, body: body.read_to_string().unwrap() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], String::new())
    }

    #[track_caller]
    pub fn open(&self, path: &str) -> Answer {
        let page = self.get(path);
        assert_eq!(page.status, 200, "{path}: {}", page.body);
        page
    }

    pub fn post(&self, action: &str, fields: &[(&str, &str)]) -> Answer {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.send("POST", action, &[("origin", &self.url)], body)
    }

    /// Where a page's form is sent.
    #[track_caller]
    pub fn action(&self, page: &str, form: &str) -> String {
        self.open(page).between(&format!(r#"id="{form}" method="post" action=""#), "\"").replace("&amp;", "&")
    }

    #[track_caller]
    pub fn submit(&self, page: &str, form: &str, fields: &[(&str, &str)]) -> Answer {
        self.post(&self.action(page, form), fields)
    }

    /// Every page that links lead to from the company's home, with its address.
    pub fn crawl(&self) -> Vec<(String, Answer)> {
        let (mut known, mut pages) = (vec![self.path.clone()], Vec::new());
        while let Some(path) = known.get(pages.len()).cloned() {
            let page = self.open(&path);
            for rest in page.body.split("<a ").skip(1).filter_map(|tag| Some(tag.split_once("href=\"")?.1)) {
                let link = rest.split(['"', '#']).next().unwrap().replace("&#38;", "&");
                let link = if link.starts_with('?') {
                    format!("{}{link}", path.split('?').next().unwrap())
                } else {
                    link
                };
                if link.starts_with('/') && link != "/" && !link.ends_with(".zip") && !known.contains(&link) {
                    known.push(link);
                }
            }
            pages.push((path, page));
        }
        pages
    }
}

/// The page of a record. `kind` is its route, such as `issues`.
pub fn page_of(kind: &str, record: &Value) -> String {
    format!("/{kind}/{}", id(record))
}
