// Package impact is the area that leads from a diff to the endpoints to test, and says why each was
// picked. trace follows the changed code to its routes, over a graph that one package for each
// language builds (lang). A new web framework goes into its language's package.
package impact
