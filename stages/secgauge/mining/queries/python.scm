(function_definition name: (identifier) @name) @function
(decorated_definition definition: (function_definition name: (identifier) @name)) @function
(class_definition name: (identifier) @name) @scope

(call function: (identifier) @call)
(call function: (attribute object: (_) @receiver attribute: (identifier) @call))

[(import_statement) (import_from_statement)] @import
(comment) @comment
(expression_statement . (string) .) @docstring
