#!/usr/bin/env bash
# Finds redfirst on PATH or downloads a release of it. If there is neither, it sets `build=true`.
set -euo pipefail

fail() {
    echo "::error::$*"
    exit 1
}

build() {
    [ -z "$SHA256" ] || fail "$1, so nothing has the digest in \`sha256\`."
    echo "::notice::$1, so redfirst is built from its source."
    echo build=true >> "$GITHUB_OUTPUT"
    exit 0
}

if [ -z "$RELEASE$SHA256" ] && command -v redfirst; then
    exit 0
fi
[ "$RELEASE" != none ] || build "\`release\` is none"

case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) target=x86_64-unknown-linux-gnu ;;
    Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
    macOS-X64) target=x86_64-apple-darwin ;;
    macOS-ARM64) target=aarch64-apple-darwin ;;
    *) build "No release is made for $RUNNER_OS on $RUNNER_ARCH" ;;
esac

# An action that a workflow has checked out itself is told no repository, but its clone knows.
if [ -z "$RELEASES" ]; then
    if [ -e "$GITHUB_ACTION_PATH/.git" ]; then
        origin=$(git config --file "$GITHUB_ACTION_PATH/.git/config" remote.origin.url) || origin=
    else
        origin=${REPOSITORY:+$GITHUB_SERVER_URL/$REPOSITORY}
    fi
    [[ $origin = https://* ]] || build "The action's repository has no https address"
    RELEASES=${origin%.git}/releases/download
fi
[[ $RELEASES = https://* ]] || fail "\`releases\` must be an https address."

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
tag=${RELEASE:-$version}
tag=v${tag#v}
[[ $tag =~ ^[A-Za-z0-9.+-]+$ ]] || fail "\`release\` must be a tag such as v$version, or none."
name=redfirst-$tag-$target
cd "$(mktemp -d "$RUNNER_TEMP/redfirst-release.XXXXXX")"

# Prints the status. Only a plain "not found" means that there is no release.
fetch() {
    curl --silent --show-error --location --proto =https --retry 2 --connect-timeout 30 --max-time 600 \
        --output "$1" --write-out '%{http_code}' "${RELEASES%/}/$tag/$1"
}

status=$(fetch "$name.tar.gz") || fail "Cannot download $name.tar.gz."
[ "$status" != 404 ] || [ -n "$RELEASE" ] || build "There is no release $tag for $target"
[ "$status" = 200 ] || fail "The server answered $status for $name.tar.gz."

wanted=$SHA256
if [ -z "$wanted" ]; then
    status=$(fetch "$name.tar.gz.sha256") || fail "Cannot download $name.tar.gz.sha256."
    [ "$status" = 200 ] || fail "The server answered $status for $name.tar.gz.sha256."
    wanted=$(head -c 64 "$name.tar.gz.sha256")
fi
wanted=$(printf %s "${wanted#sha256:}" | tr A-F a-f)
[[ $wanted =~ ^[0-9a-f]{64}$ ]] || fail "The digest given for $name.tar.gz is not 64 hexadecimal digits."
# macOS lacks the first, and a small container the second.
digest=$(sha256sum "$name.tar.gz" 2>/dev/null || shasum -a 256 "$name.tar.gz")
[ "${digest%% *}" = "$wanted" ] || fail "$name.tar.gz has the digest ${digest%% *}, not $wanted."

tar -xzf "$name.tar.gz" "$name/redfirst"
"$name/redfirst" --version
echo "$PWD/$name" >> "$GITHUB_PATH"
