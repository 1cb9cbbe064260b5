#!/bin/sh
set -eu

git config --global user.name Test
git config --global user.email test@example.org
git init --quiet --initial-branch main project
echo text >project/file
git -C project add file
git -C project commit --quiet --message 'first commit'
git clone --quiet file:///tmp/project copy
git -C copy log --format=%s
