(method_declaration name: (_) @name body: (_)) @function
(constructor_declaration name: (_) @name) @function
(local_function_statement name: (_) @name) @function
(operator_declaration operator: _ @name) @function
(property_declaration name: (_) @name value: (arrow_expression_clause)) @function
(property_declaration name: (_) @name (accessor_list (accessor_declaration body: (_)))) @function
[(lambda_expression) (destructor_declaration) (indexer_declaration)] @function

(class_declaration name: (_) @name) @scope
(struct_declaration name: (_) @name) @scope
(interface_declaration name: (_) @name) @scope
(record_declaration name: (_) @name) @scope

(invocation_expression function: [(identifier) @call (generic_name (identifier) @call)])
(invocation_expression function: (member_access_expression
  expression: _ @receiver
  name: [(identifier) @call (generic_name (identifier) @call)]))
(object_creation_expression type: (identifier) @call)

(using_directive) @import
(comment) @comment
