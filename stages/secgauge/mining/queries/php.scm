(function_definition name: (_) @name) @function
(method_declaration name: (_) @name body: (_)) @function
[(anonymous_function) (arrow_function)] @function

(class_declaration name: (_) @name) @scope
(trait_declaration name: (_) @name) @scope
(enum_declaration name: (_) @name) @scope

(function_call_expression function: [(name) @call (qualified_name (name) @call)])
(member_call_expression object: (_) @receiver name: (name) @call)
(nullsafe_member_call_expression object: (_) @receiver name: (name) @call)
(scoped_call_expression scope: (_) @receiver name: (name) @call)

(namespace_use_declaration) @import
(expression_statement [
  (include_expression) (include_once_expression) (require_expression) (require_once_expression)
]) @import
(comment) @comment
