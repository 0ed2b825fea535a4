(function_definition name: (_) @name body: (_)) @function
(modifier_definition name: (_) @name) @function
(constructor_definition "constructor" @name) @function
(fallback_receive_definition ["fallback" "receive" "function"] @name) @function

(contract_declaration name: (_) @name) @scope
(library_declaration name: (_) @name) @scope

; The grammar reads `a + f(x)` as a call of `a + f`, so the name is the last one of the callee.
(call_expression function: (expression (identifier) @call))
(call_expression function: (expression (_ (expression (identifier) @call) .)))
(call_expression function: (expression
  (member_expression object: (_) @receiver property: (_) @call)))
(modifier_invocation . (identifier) @call)

(import_directive) @import
(comment) @comment
