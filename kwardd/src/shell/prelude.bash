set +o history +H
# Key bindings have nothing to bind to, and each would warn of that.
bind() { :; }
export -n HISTFILE
__kward_hook_list=()
__kward_after() {
    __kward_status=${__kward_status:-$1}
    local new old
    for new in ${PROMPT_COMMAND+"${PROMPT_COMMAND[@]}"}; do
        for old in ${__kward_hook_list+"${__kward_hook_list[@]}"}; do
            [[ $old == "$new" ]] && continue 2
        done
        __kward_hook_list+=("$new")
    done
    unset PROMPT_COMMAND PS0
    # A hook such as `history -w` would write our empty history over the user's.
    PS1='$ ' PS2= HISTFILE=/dev/null
    set +o history +o emacs +o vi +H
}
__kward_hooks() {
    local - __kward_hook
    set +eux
    for __kward_hook in "${__kward_hook_list[@]}"; do
        __kward_return "$1"
        eval "$__kward_hook" 2>"$2"
    done
    __kward_after 0
}
__kward_names() { compgen -v; printf '\0'; compgen -A function; }
