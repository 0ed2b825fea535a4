(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(_ . (variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) .) @function
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)]) @function
(pair key: (_) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
(class_body
  (_ (property_identifier) @name value: [(arrow_function) (function_expression)]) @function)
(function_expression name: (_) @name) @function
[(arrow_function) (function_expression) (generator_function)] @function

(class_declaration name: (_) @name) @scope
(class name: (_) @name) @scope

(call_expression function: (identifier) @call)
(call_expression function: (member_expression object: (_) @receiver property: (_) @call))
(new_expression constructor: (identifier) @call)

(import_statement) @import
(program
  (_ (variable_declarator value: [
    (call_expression function: (identifier) @_loader)
    (member_expression object: (call_expression function: (identifier) @_loader))
  ])) @import
  (#eq? @_loader "require"))
(comment) @comment
