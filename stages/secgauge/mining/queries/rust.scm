(function_item name: (_) @name) @function

(impl_item type: (_) @name) @scope
(trait_item name: (_) @name) @scope

(call_expression function: [(identifier) @call (generic_function function: (identifier) @call)])
(call_expression function: (field_expression value: (_) @receiver field: (_) @call))
(call_expression function: (scoped_identifier path: (_) @receiver name: (_) @call))

((attribute_item) @_attribute . (attribute_item)* . [(mod_item) (function_item)] @test
  (#match? @_attribute "^#\\[(cfg\\(test\\)|(\\w+::)?test\\b|bench\\b)"))

[(use_declaration) (extern_crate_declaration)] @import
[(line_comment) (block_comment)] @comment
