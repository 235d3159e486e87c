#!/bin/sh
# Stands in for git or a coding agent, under a link of that name. The files beside the link say how it answers.
echo "$*$PAPERCLIP_BOARD_TOKEN" >>"$0.calls"
if [ "$1" = --version ]; then
    read -r version <"$0.version"
    [ "$version" != broken ] && echo "$version"
else
    echo "Logged in with sk-never-shown"
    [ -e "$0.keychain" ]
fi
