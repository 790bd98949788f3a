# $0 is bash-completion's main script, and the arguments are the words of the command.
exec 3>&1 >/dev/null
. "$0"
complete -p -- "$1" || __load_completion "$1" || _comp_load -- "$1"
[[ $(complete -p -- "$1") =~ -F\ ([^ ]+) ]] || exit
function=${BASH_REMATCH[1]}
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_TYPE=9 COMP_KEY=9
COMP_POINT=${#COMP_LINE}
"$function" "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}" 3>&-
printf '%s\0' "${COMPREPLY[@]}" >&3
