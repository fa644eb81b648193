sources:
  plant: plant.db
  crm: crm.db
warehouse: ${WAREHOUSE_URL:-warehouse.duckdb}

models:
  ods.widgets:
    kind: entity
    key: [id]
    from:  # Both give a name. The first that is not NULL wins.
      plant.parts: {id: id, name: upper(name), grams: grams}
      crm.offers: {id: "cast(substr(sku, 3) as integer)", name: title, price: price}
    delete_when: all
