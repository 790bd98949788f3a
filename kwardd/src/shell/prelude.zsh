typeset +x PS1 PS2; unset HISTFILE; setopt interactivecomments
typeset -gaU __kward_hook_list
__kward_after() {
    __kward_status=${__kward_status:-$1}
    if (( ${+functions[precmd]} )); then
        functions[__kward_precmd]=$functions[precmd]
        unfunction precmd
        __kward_hook_list+=(__kward_precmd)
    fi
    (( ! ${+functions[preexec]} )) || unfunction preexec
    __kward_hook_list+=(${precmd_functions-})
    precmd_functions=() preexec_functions=() PS1= PS2= RPS1= SAVEHIST=0
    unset HISTFILE
    setopt histignorespace
    unsetopt zle promptsp promptcr banghist correct correctall
}
__kward_lend() {
    local pair name
    for pair; do
        name=${pair%%=*}
        __kward_take_back+="unset $name; "
        [[ ${parameters[$name]-} != *export* ]] || __kward_take_back+="export "
        (( ! ${+parameters[$name]} )) || __kward_take_back+="$name=${(q)${(P)name}}; "
        export $pair
    done
}
__kward_hooks() {
    \builtin eval ${__kward_take_back-}
    __kward_take_back=
    local __kward_hook __kward_trace=$options[xtrace]
    unsetopt xtrace
    for __kward_hook in $__kward_hook_list; do
        (( ${+functions[$__kward_hook]} )) || continue
        __kward_return $1
        $__kward_hook 2>$2
    done
    __kward_after 0
    options[xtrace]=$__kward_trace
}
__kward_names() { print -rl -- ${(k)parameters}; printf '\0'; print -rl -- ${(k)functions:#_*}; }
