package data_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/data"
)

func TestTheCatalogDescribesATable(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		db := open(t, kind, `
			CREATE TABLE shops (region int, code varchar(9), PRIMARY KEY (code, region));
			CREATE TABLE sales (id SERIAL_KEY, region int NOT NULL, shop varchar(9), price decimal(6,2) DEFAULT 5 CHECK (price > 0),
				doubled decimal(8,2) GENERATED ALWAYS AS (price * 2) STORED, FOREIGN KEY (shop, region) REFERENCES shops (code, region));
			CREATE UNIQUE INDEX by_price ON sales (price, region);
			ALTER TABLE sales ADD gone int;
			ALTER TABLE sales DROP COLUMN gone;
			CREATE VIEW cheap AS SELECT * FROM sales;
			INSERT INTO sales (region) VALUES (1), (2)`)
		catalog := must[data.Catalog](t)(db.Catalog(t.Context()))
		if diff := cmp.Diff(map[string]int{"sales": 2, "shops": 0}, catalog.Rows()); diff != "" {
			t.Fatal(diff)
		}
		sales := catalog.Table("sales")
		want := []data.ForeignKey{{Columns: []string{"shop", "region"}, Parent: "shops", ParentColumns: []string{"code", "region"}}}
		if diff := cmp.Diff(want, sales.ForeignKeys) + cmp.Diff([]string{"code", "region"}, catalog.Table("shops").PrimaryKey()); diff != "" {
			t.Error(diff)
		}
		byPrice := data.Index{Name: "by_price", Columns: []string{"price", "region"}, Unique: true}
		if !slices.ContainsFunc(sales.Indexes, func(index data.Index) bool { return cmp.Equal(index, byPrice) }) {
			t.Errorf("indexes = %+v", sales.Indexes)
		}
		if len(sales.Checks) != 1 || !strings.Contains(sales.Checks[0], "price") {
			t.Errorf("checks = %q", sales.Checks)
		}
		shop, price := sales.Column("shop"), sales.Column("price")
		if !sales.Column("id").Serial || !sales.Column("doubled").Generated || sales.Column("region").Nullable ||
			!shop.Nullable || shop.Class != data.Text || shop.Length != 9 || price.Class != data.Decimal || !strings.HasPrefix(price.Default, "5") {
			t.Errorf("shop = %+v, price = %+v", shop, price)
		}
	})
}

func TestTheCatalogHasPartialIndexesAndExpressions(t *testing.T) {
	t.Parallel()
	for _, kind := range []data.Kind{data.Postgres, data.SQLite} {
		db := open(t, kind, `CREATE TABLE people (email text, age int);
			CREATE UNIQUE INDEX adults ON people (age, lower(email)) WHERE age > 17`)
		index := must[data.Catalog](t)(db.Catalog(t.Context())).Table("people").Indexes[0]
		if !slices.Equal(index.Columns, []string{"age", "lower(email)"}) || strings.Trim(index.Where, "()") != "age > 17" {
			t.Errorf("%s: %+v", kind, index)
		}
	}
}
