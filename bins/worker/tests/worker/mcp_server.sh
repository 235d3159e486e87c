#!/bin/sh
# An MCP server on stdio. Its one tool says how long its $TOKEN is.
exec jq --unbuffered --compact-output 'select(has("id")) | {jsonrpc, id} + (
    if .method == "initialize" then {result: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "scale", version: "1"}}}
    elif .method == "tools/list" then {result: {tools: [{name: "weigh", description: "Weigh a thing.", inputSchema: {type: "object", properties: {thing: {type: "string"}}}}]}}
    elif .method == "tools/call" then {result: {content: [{type: "text", text: "\(.params.arguments.thing) weighs \(env.TOKEN | length) grams"}]}}
    else {error: {code: -32601, message: "No such method"}} end)'
