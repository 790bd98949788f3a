[ -n "${BASH_VERSION-}" ] || source() { case ${1-} in */*) . "$1" ;; *) if [ -f "${1-}" ]; then . "./$1"; else . "$@"; fi ;; esac; }
