(function_declaration name: (_) @name body: (_)) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  body: (_)) @function
(var_spec name: (_) @name value: (expression_list (func_literal))) @function
(func_literal) @function

(call_expression function: (identifier) @call)
(call_expression function: (selector_expression operand: (_) @receiver field: (_) @call))

(import_declaration) @import
(comment) @comment
