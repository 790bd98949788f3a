[ -z "${BASH_VERSION-}" ] || set +o history +o emacs +o vi +H
unset HISTFILE
__kward_after() { __kward_status=${__kward_status:-$1}; }
__kward_hooks() { :; }
__kward_names() { set; printf '\0'; }
