//! What an agent runs on while its provider is out of quota.

use serde_json::Value;

use super::Adapter;
use super::settings::refuse;
use crate::control::{AdapterType, Decided, FALLBACK, MCP_SERVERS, Object};

/// What the agent may reach is the same on either adapter.
const REACH: [&str; 5] = ["sandbox", "readPaths", "writePaths", "cwd", MCP_SERVERS];

/// The adapter and the whole settings of an agent's fallback, if it names one.
///
/// On the agent's own adapter, the fallback's settings go on top of the agent's, and a null removes one. On another
/// they stand alone.
pub fn fallback(own_type: AdapterType, own: &Object) -> Decided<Option<(AdapterType, Object)>> {
    let named = own.get(FALLBACK).and_then(Value::as_object).filter(|named| !named.is_empty());
    let Some(mut named) = named.cloned() else { return Ok(None) };
    if let Some(key) = REACH.into_iter().chain([FALLBACK]).find(|key| named.contains_key(*key)) {
        return Err(refuse(FALLBACK, format_args!("cannot have `{key}`. Set that on the agent itself.")));
    }
    let adapter_type = named.remove("adapterType").map(serde_json::from_value).transpose();
    let adapter_type = adapter_type
        .map_err(|error| refuse(FALLBACK, format_args!("has an `adapterType` that is not valid: {error}.")))?
        .unwrap_or(own_type);

    let mut config = own.clone();
    config.retain(|key, _| key != FALLBACK && (adapter_type == own_type || REACH.contains(&key.as_str())));
    // The agent's key is meant for the agent's server.
    if named.contains_key("baseUrl") || named.contains_key("provider") {
        config.retain(|key, _| !["apiKey", "baseUrl", "provider", "contextTokens"].contains(&key.as_str()));
    }
    config.extend(named.clone());
    let foreign = Adapter::foreign_settings(adapter_type, &config);
    config.retain(|key, value| !value.is_null() && (named.contains_key(key) || !foreign.contains(key)));
    Adapter::parse(adapter_type, &config)
        .map_err(|refusal| refuse(FALLBACK, format_args!("is not valid. {}", refusal.message)))?;
    Ok(Some((adapter_type, config)))
}
