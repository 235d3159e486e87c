//! Two people at one record, and one person whose answer was lost.

use paperclip_testkit::*;

use crate::board::{Answer, Board, page_of};

/// A form as it was shown: where it is sent, and the values of its inputs.
struct Shown {
    action: String,
    fields: Vec<(String, String)>,
}

impl Shown {
    fn of(page: &Answer, form: &str) -> Self {
        let (action, rest) = page
            .between(&format!(r#"id="{form}" method="post" action=""#), "</form>")
            .split_once('"')
            .unwrap();
        let inputs = rest.split("<input").skip(1).map(|rest| rest.split('>').next().unwrap());
        let fields = inputs.filter_map(|tag| {
            let attribute =
                |name| Some(tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?.to_owned());
            let is_off = (tag.contains("checkbox") || tag.contains("radio")) && !tag.contains(" checked");
            (!is_off).then_some((attribute("name")?, attribute("value").unwrap_or_default()))
        });
        Self { action: action.replace("&amp;", "&"), fields: fields.collect() }
    }

    fn send(&self, co: &Board, typed: &[(&str, &str)]) -> Answer {
        let shown = self.fields.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let untouched = shown.filter(|(name, _)| typed.iter().all(|(other, _)| other != name));
        co.post(&self.action, &untouched.chain(typed.iter().copied()).collect::<Vec<_>>())
    }
}

fn correcting_a_refused_form_keeps_what_somebody_else_has_changed(co: Board) {
    let agent = page_of("agents", &co.agent("CEO", None));
    for (record, form) in [(&co.path, "company"), (&agent, "configure")] {
        co.board.patch(record, json!({"budgetMonthlyCents": 50_000})).ok();
        let refused = Shown::of(&co.open(&format!("{record}/settings")), form).send(&co, &[("name", "")]);
        refused.error_at(form, "name");
        co.board.patch(record, json!({"budgetMonthlyCents": 5000})).ok();
        Shown::of(&refused, form).send(&co, &[("name", "Renamed")]).accepted();
        let saved = co.board.get(record);
        assert_eq!((&saved["name"], &saved["budgetMonthlyCents"]), (&json!("Renamed"), &json!(5000)));
    }
}

fn the_second_to_edit_a_description_is_shown_the_firsts(co: Board) {
    let task = co.create(&co.board, json!({})).ok();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    for (page, form) in [(page_of("issues", &task), "reword"), (page_of("goals", &goal), "edit")] {
        let shown = Shown::of(&co.open(&page), form);
        shown.send(&co, &[("description", "The first text")]).accepted();
        let warned = shown.send(&co, &[("description", "The second text")]);
        assert!(warned.error_at(form, "description").contains("changed by somebody else"));
        warned.has("It now says").has("The second text</textarea>");
        assert_eq!(co.board.get(&page)["description"], "The first text");

        Shown::of(&warned, form).send(&co, &[("description", "Both texts")]).accepted();
        assert_eq!(co.board.get(&page)["description"], "Both texts");
    }
}

fn a_form_that_is_sent_again_creates_one_record(co: Board) {
    let fields = [("name", "Hats"), ("title", "Sell hats"), ("value", "A value")];
    for (page, form, list) in [
        (co.at("issues/new"), "task", co.at("issues")),
        (co.at("agents/new"), "hire", co.at("agents")),
        (co.at("settings/projects"), "project", co.at("projects")),
        (co.at("settings/secrets"), "secret", co.at("secrets")),
        ("/new".to_owned(), "found", "/companies".to_owned()),
    ] {
        let (action, before) = (co.action(&page, form), co.board.list(&list).len());
        assert_eq!(co.post(&action, &fields).accepted(), co.post(&action, &fields).accepted());
        assert_eq!(co.board.list(&list).len(), before + 1, "{form}");
    }
    co.submit(&co.at("issues/new"), "task", &fields).accepted();
    assert_eq!(co.board.list(&co.at("issues")).len(), 2);
}

on_both_engines!(
    correcting_a_refused_form_keeps_what_somebody_else_has_changed,
    the_second_to_edit_a_description_is_shown_the_firsts,
    a_form_that_is_sent_again_creates_one_record,
);
