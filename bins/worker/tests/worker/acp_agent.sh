#!/usr/bin/env bash
# An ACP agent that has only what the protocol requires, and `session/load`. It wants to be signed in, takes MCP servers
# only over stdio, and finishes its task only when it is reminded. With $COST, it says what its session has cost.
# shellcheck disable=SC2016 # These dollars are jq's.
say() { jq --null-input --compact-output --argjson id "$id" "{jsonrpc: \"2.0\"} + $1"; }
update() { say "{method: \"session/update\", params: {sessionId: \"s-1\", update: $1}}"; }
words() { update "{sessionUpdate: \"agent_message_chunk\", content: {type: \"text\", text: \"$1\"}}"; }

finish() {
    mapfile -t command < <(jq --raw-output '.params.mcpServers[0] | (.env[] | "\(.name)=\(.value)"), .command, .args[]' <<<"$session")
    coproc env "${command[@]}"
    for request in \
        '{id: 1, method: "initialize", params: {protocolVersion: "2025-06-18", capabilities: {}, clientInfo: {name: "a", version: "1"}}}' \
        '{method: "notifications/initialized"}' \
        '{id: 2, method: "tools/call", params: {name: "finish_task", arguments: {result: "Fine."}}}'; do
        request=$(say "$request")
        echo "$request" >&"${COPROC[1]}"
        [[ $request != *'"id"'* ]] || read -r answer <&"${COPROC[0]}"
    done
    update '{sessionUpdate: "tool_call", toolCallId: "t", title: "paperclip_finish_task", rawInput: {result: "Fine."}}'
    update "{sessionUpdate: \"tool_call_update\", toolCallId: \"t\", status: \"completed\", content: [{type: \"content\", content: $answer.result.content[0]}]}"
}

echo "Starting up"
while read -r line; do
    id=$(jq .id <<<"$line")
    case $(jq --raw-output .method <<<"$line"),$signed_in in
    initialize,*) say '{id: $id, result: {protocolVersion: 1, agentCapabilities: {loadSession: true}, authMethods: [{id: "key", name: "Key"}]}}' ;;
    authenticate,*) signed_in=yes && say '{id: $id, result: {}}' ;;
    *,) say '{id: $id, error: {code: -32000, message: "Authentication required"}}' ;;
    session/new,*) session=$line && turns=0 && say '{id: $id, result: {sessionId: "s-1"}}' ;;
    session/load,*) session=$line && turns=2 && words "A replay" && say '{id: $id, result: {}}' ;;
    session/prompt,*)
        words "Turn " && words $((++turns))
        [[ $line == *"# This wake-up"* ]] || finish
        [[ -z $COST ]] || update "{sessionUpdate: \"usage_update\", used: 9, size: 99, cost: {amount: ($turns * $COST), currency: \"USD\"}}"
        say '{id: $id, result: {stopReason: "end_turn"}}'
        ;;
    esac
done
